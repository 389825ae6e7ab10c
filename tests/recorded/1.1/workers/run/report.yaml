report_version: 1
plan_name: plan
plan_version: 2
started_at: 2026-12-31T13:52:56.732Z
finished_at: 2026-12-31T13:53:00.775Z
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
    started_at: 2026-12-31T13:52:56.741Z
    finished_at: 2026-12-31T13:52:56.745Z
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
  edit:
    status: completed
    started_at: 2026-12-31T13:52:56.747Z
    finished_at: 2026-12-31T13:53:00.652Z
    wave: 2
    execution_mode: subagents
    execution_mode_decision:
      resolved_mode: subagents
      source: plan_default
    retries: 0
    model: sonnet
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/write-file: sha256:8561b18917662df57af029ac90d04b3495f8c35b168fff683f17f0625c3d9ff6
      validator/command: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
    foreach_instances:
    - index: 0
      status: completed
      started_at: 2026-12-31T13:52:56.747Z
      finished_at: 2026-12-31T13:53:00.25Z
      retries: 0
      model: sonnet
      validation:
      - schema: command
        result: pass
        errors: []
      artefact_path: artefacts/edit/0.txt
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
        workers:
        - one
        duration_ms: 3424
      plugins:
        policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
        skill/write-file: sha256:8561b18917662df57af029ac90d04b3495f8c35b168fff683f17f0625c3d9ff6
        validator/command: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
    - index: 1
      status: completed
      started_at: 2026-12-31T13:52:56.747Z
      finished_at: 2026-12-31T13:53:00.652Z
      retries: 0
      model: sonnet
      validation:
      - schema: command
        result: pass
        errors: []
      artefact_path: artefacts/edit/1.txt
      changes:
        landed: true
        added: 1
        removed: 1
        files:
        - path: b.txt
          added: 1
          removed: 1
        commits: []
        patch_path: changes/bccd0df12cb018d2.patch
      attempts:
      - tier: sonnet
        workers:
        - one
        duration_ms: 3840
      plugins:
        policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
        skill/write-file: sha256:8561b18917662df57af029ac90d04b3495f8c35b168fff683f17f0625c3d9ff6
        validator/command: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
  end:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-31T13:53:00.654Z
    wave: 3
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 120
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/ask: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
