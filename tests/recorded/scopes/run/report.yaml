report_version: 1
plan_name: plan-and-execute
plan_version: 1
started_at: 2026-12-29T06:30:00.395Z
finished_at: 2026-12-29T06:30:00.832Z
status: paused
reason: waiting_for_answers
errors: []
warnings: []
failed_task_ids: []
reporting_errors: []
questions:
- id: q2a20ba0b87
  task: call
  text: |-
    scope 2 (b) is blocked: which b?
    Send a fixer, or halt?
  choices:
  - fix
  - halt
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
    started_at: 2026-12-29T06:30:00.399Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 429
    children:
    - status: completed
      tasks:
        plan:
          status: completed
          started_at: 2026-12-29T06:30:00.468Z
          finished_at: 2026-12-29T06:30:00.507Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/call/children/1.1/artefacts/plan.txt
          attempts:
          - tier: sonnet
            duration_ms: 38
          plugins:
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/scope-planner: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    - status: completed
      tasks:
        worker_1:
          status: completed
          started_at: 2026-12-29T06:30:00.55Z
          finished_at: 2026-12-29T06:30:00.587Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/call/children/1.2/artefacts/worker_1.txt
          attempts:
          - tier: sonnet
            duration_ms: 36
          plugins:
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/scope-worker: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    - status: completed
      tasks:
        worker_2:
          status: completed
          started_at: 2026-12-29T06:30:00.673Z
          finished_at: 2026-12-29T06:30:00.752Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/call/children/1.3/artefacts/worker_2.txt
          attempts:
          - tier: sonnet
            duration_ms: 72
          plugins:
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/scope-worker: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/plan-and-execute: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
