- name: counts the words
  inputs: {path: note.txt}
  files: {note.txt: one two three}
  expect:
    output: {words: 3}

- name: is blocked by an empty file
  inputs: {path: note.txt}
  files: {note.txt: ""}
  expect:
    blocked: note.txt has no words
