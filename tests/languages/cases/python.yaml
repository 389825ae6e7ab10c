- name: a traceback goes to the log
  role: skill
  inputs: {act: fail, on: too hard}
  expect: {error: "ValueError: too hard", log: 'plugin.py", line'}

- name: endless recursion is an error
  role: skill
  inputs: {act: recurse}
  expect: {error: RecursionError}

- name: exiting is an error
  role: skill
  inputs: {act: exit, on: goodbye}
  expect: {error: "SystemExit: goodbye"}

- name: open() reaches a mount
  role: skill
  inputs: {act: open, on: data/a.txt}
  files: {data/a.txt: inside}
  expect: {output: {got: inside}}

- name: open() reaches nothing else
  role: skill
  inputs: {act: open, on: a.txt}
  files: {a.txt: outside, data/a.txt: inside}
  expect: {error: FileNotFoundError}

- name: os.environ is empty
  role: skill
  inputs: {act: environ}
  context: {env: {COLOUR: ultramarine}}
  expect: {output: {got: {}}}
