- name: a stack trace goes to the log
  role: skill
  inputs: {act: fail, on: too hard}
  expect: {error: "RangeError: too hard", log: run@}

- name: endless recursion is an error
  role: skill
  inputs: {act: recurse}
  expect: {error: too much recursion}

- name: a promise is waited for
  role: skill
  inputs: {act: wait, on: later}
  expect: {output: {got: later}}

- name: a promise that never settles is an error
  role: skill
  inputs: {act: hang}
  expect: {error: trapped}
