- name: joins the words with hyphens
  value: " Tides: \"Why\"\nTwice\u0001a/Day? "
  expect:
    value: tides-why-twice-a-day

- name: refuses what is no text
  value: [a]
  expect:
    error: it takes a text

- name: refuses a text with no word
  value: ../..
  expect:
    error: no ASCII letter
