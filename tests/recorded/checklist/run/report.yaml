report_version: 1
plan_name: TODO
plan_version: 1
started_at: 2026-12-29T04:08:16.592Z
finished_at: 2026-12-29T04:08:18.242Z
status: paused
reason: waiting_for_answers
errors: []
warnings: []
failed_task_ids: []
reporting_errors: []
questions:
- id: q6ea41bf2d3
  task: task_3/implement
  text: Which c?
  choices: []
usage:
  input_tokens: 0
  output_tokens: 0
  cache_read_tokens: 0
  cache_write_tokens: 0
  peak_context_tokens: null
  cost_usd: null
tasks:
  approve:
    status: completed
    started_at: 2026-12-29T04:08:16.724Z
    finished_at: 2026-12-29T04:08:17.185Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/approve.txt
    attempts:
    - tier: sonnet
      duration_ms: 456
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/approve-plan: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
  task_1:
    status: completed
    started_at: 2026-12-29T04:08:17.19Z
    finished_at: 2026-12-29T04:08:18.041Z
    wave: 2
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/task_1.txt
    attempts:
    - tier: sonnet
      duration_ms: 850
    children:
    - status: completed
      tasks:
        implement:
          status: completed
          started_at: 2026-12-29T04:08:17.502Z
          finished_at: 2026-12-29T04:08:18.018Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation:
          - schema: task_review
            result: pass
            errors: []
          - schema: tdd_commits
            result: pass
            errors: []
          artefact_path: runs/task_1/children/1.1/artefacts/implement.txt
          attempts:
          - tier: sonnet
            duration_ms: 515
          plugins:
            policy/escalate: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/implement: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/task_review: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/tdd_commits: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/execute-task: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
  task_2:
    status: completed
    started_at: 2026-12-29T04:08:18.042Z
    finished_at: 2026-12-29T04:08:18.194Z
    wave: 3
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/task_2.txt
    attempts:
    - tier: sonnet
      duration_ms: 151
    children:
    - status: completed
      tasks:
        implement:
          status: completed
          started_at: 2026-12-29T04:08:18.065Z
          finished_at: 2026-12-29T04:08:18.175Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation:
          - schema: task_review
            result: pass
            errors: []
          - schema: tdd_commits
            result: pass
            errors: []
          artefact_path: runs/task_2/children/1.1/artefacts/implement.txt
          attempts:
          - tier: sonnet
            duration_ms: 108
          plugins:
            policy/escalate: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/implement: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/task_review: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/tdd_commits: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/execute-task: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
  task_3:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-29T04:08:18.195Z
    wave: 4
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 43
    children:
    - status: paused
      tasks:
        implement:
          status: pending
          reason: it waits for an answer
          started_at: 2026-12-29T04:08:18.213Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation: []
          attempts:
          - tier: sonnet
            duration_ms: 24
          plugins:
            policy/escalate: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
            skill/implement: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/task_review: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
            validator/tdd_commits: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/execute-task: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
  task_4:
    status: pending
    wave: 5
    retries: 0
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/execute-task: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
  review:
    status: pending
    wave: 6
    retries: 0
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/review-plan: sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a
