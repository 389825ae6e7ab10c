- name: joins with commas
  value: [a, b]
  expect:
    value: a, b

- name: joins with the argument
  value: [a, b]
  argument: /
  expect:
    value: a/b
