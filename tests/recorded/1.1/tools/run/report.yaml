report_version: 1
plan_name: plan
plan_version: 2
started_at: 2026-12-31T13:52:38.885Z
finished_at: 2026-12-31T13:52:39.975Z
status: paused
reason: waiting_for_answers
errors: []
warnings: []
failed_task_ids: []
reporting_errors: []
questions:
- id: q9b9f7c5298
  task: end
  text: Done?
  choices: []
usage:
  input_tokens: 0
  output_tokens: 0
  cache_read_tokens: 0
  cache_write_tokens: 0
  peak_context_tokens: null
  cost_usd: null
tasks:
  files:
    status: completed
    started_at: 2026-12-31T13:52:38.893Z
    finished_at: 2026-12-31T13:52:38.898Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/files.txt
    attempts:
    - tier: sonnet
      duration_ms: 4
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/glob: sha256:62b641a9c4e7d4b86cd8a0628b5d770acf297c02a66d11104a1bade5b6d13e16
  tool:
    status: completed
    started_at: 2026-12-31T13:52:38.889Z
    finished_at: 2026-12-31T13:52:38.952Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/tool.txt
    attempts:
    - tier: sonnet
      duration_ms: 61
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/mcp: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
  edit:
    status: completed
    started_at: 2026-12-31T13:52:38.961Z
    finished_at: 2026-12-31T13:52:39.827Z
    wave: 2
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/edit.txt
    changes:
      landed: true
      added: 1
      removed: 1
      files:
      - path: a.txt
        added: 1
        removed: 1
      commits: []
      patch_path: changes/a730c2cddaec62bf.patch
    attempts:
    - tier: sonnet
      duration_ms: 814
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/prompt: sha256:fd86e1b82d813ffb66cca69fb9dcfae11e32e4b3c308feda8d4d25147cff16be
  end:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-31T13:52:39.829Z
    wave: 3
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 126
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/ask: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
