- name: keeps the whole sentences that fit
  inputs: {path: a.txt}
  files: {a.txt: "One two.\nThree four! Five six."}
  context: {feedback: '{"max_words": 5}'}
  expect:
    output: One two. Three four!

- name: is blocked when none fits
  inputs: {path: a.txt}
  files: {a.txt: One two three.}
  context: {feedback: '{"max_words": 2}'}
  expect:
    blocked: the first sentence alone has more than 2 words
