- name: counts an emoji once
  output: "ab\U0001F30A"
  config: {max_characters: 3}
  expect:
    verdict: pass

- name: says how long the text is
  output: abcd
  config: {max_characters: 3}
  expect:
    errors: ["it has 4 characters, and 3 fit"]
