# For the languages whose compiler does not catch these.

- name: what is printed goes to the log
  role: skill
  inputs: {act: print, on: hello é}
  expect: {log: hello é}

- name: a package can be used
  role: skill
  inputs: {act: package, on: 1.2.3}
  expect: {output: {got: 1.3.0}}

- name: a skill that returns nothing fails
  role: skill
  inputs: {act: forget}
  expect: {error: return text or a JSON value}

- name: a number that JSON lacks is an error, not null
  role: skill
  inputs: {act: nan}
  expect: {error: JSON}

- name: a validator that returns nothing passes nothing
  role: validator
  output: forget
  expect: {error: it returned}

- name: a policy that returns nothing decides nothing
  role: policy
  config: {decision: forget}
  expect: {error: it returned}
