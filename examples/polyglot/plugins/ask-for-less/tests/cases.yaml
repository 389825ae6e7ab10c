- name: asks for fewer words
  failure: {output: one two three, retries_allowed: 1}
  expect:
    decision: retry
    feedback: '{"max_words":2}'

- name: gives up when there is no output to shorten
  failure: {kind: blocked, errors: [no file], retries_allowed: 1}
  expect:
    decision: skip_dependents
    reason: no file
