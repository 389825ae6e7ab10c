- name: retries with the errors
  failure: {kind: validation, errors: [too long], retries_used: 0, retries_allowed: 1}
  expect:
    decision: retry
    feedback: "Correct this: too long"

- name: gives up when no retry is left
  failure: {kind: validation, errors: [too long], retries_used: 1, retries_allowed: 1}
  expect:
    decision: skip_dependents
    reason: too long
