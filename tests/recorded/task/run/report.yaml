report_version: 1
plan_name: execute-task
plan_version: 1
started_at: 2026-12-29T06:30:01.042Z
finished_at: 2026-12-29T06:30:01.371Z
status: paused
reason: waiting_for_answers
errors: []
warnings: []
failed_task_ids: []
reporting_errors: []
questions:
- id: q7feba22500
  task: call/implement
  text: How much more?
  choices: []
usage:
  input_tokens: 0
  output_tokens: 0
  cache_read_tokens: 0
  cache_write_tokens: 0
  peak_context_tokens: null
  cost_usd: null
tasks:
  call:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-29T06:30:01.043Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 319
    children:
    - status: paused
      tasks:
        implement:
          status: pending
          reason: it waits for an answer
          started_at: 2026-12-29T06:30:01.114Z
          wave: 1
          execution_mode: inline
          retries: 1
          model: sonnet
          validation: []
          attempts:
          - tier: haiku
            duration_ms: 190
            failure: validation
            errors:
            - Say more
            decision: retry
          - tier: sonnet
            duration_ms: 50
          plugins:
            policy/escalate: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/implement: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/task_review: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/tdd_commits: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/execute-task: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
