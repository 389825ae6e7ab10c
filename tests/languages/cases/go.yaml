- name: a panic gives its message, and its stack goes to the log
  role: skill
  inputs: {act: unknown}
  expect: {error: "panic: no such act", log: plugin.go}

- name: a skill that returns nothing fails
  role: skill
  inputs: {act: forget}
  expect: {error: it returned nil}

- name: an empty verdict is no pass
  role: validator
  output: forget
  expect: {error: an empty Verdict}

- name: a policy must decide
  role: policy
  config: {decision: forget}
  expect: {error: no Decision}

- name: inputs of another type are named
  role: skill
  inputs: {act: 1}
  expect: {error: inputs.Act}
