# What WIT 1.1 adds.

- name: it runs a program in a copy
  role: skill
  inputs: {act: run_at, on: HEAD}
  effects:
    - process: {argv: [git, status], commit: HEAD}
      reply: {stdout: clean, exit_code: 3}
  expect: {output: {got: [3, clean]}}

- name: a first call is no recheck, and follows no record
  role: skill
  inputs: {act: history, on: more effects}
  expect: {output: {got: [false, true]}}

- name: it knows a recheck
  role: skill
  inputs: {act: history, on: more effects}
  context: {is_recheck: true}
  expect: {output: {got: [true, true]}}

- name: a policy starts afresh after a conflict
  role: policy
  config: {decision: afresh}
  failure: {kind: conflict}
  expect: {decision: retry, fresh: true}

- name: it finds files and lines
  role: skill
  inputs: {act: search, on: "^two"}
  files: {.gitignore: "/a.txt", a.txt: two, b/c.txt: "one\r\nTwo é\r\n", d.txt: ""}
  expect: {output: {got: [[d.txt], b/c.txt, 2, Two é]}}
