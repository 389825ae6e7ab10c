report_version: 1
plan_name: recorded
plan_version: 1
started_at: 2026-12-26T04:29:02.672Z
finished_at: 2026-12-26T04:29:02.816Z
status: paused
reason: waiting_for_answers
errors: []
warnings:
- code: runs_in_order
  message: these instances run one after another
  help: give the task a `parallel_group` to run them at the same time
  file: plan.yaml
  line: 8
  task: study
  field: foreach
failed_task_ids: []
reporting_errors: []
questions:
- id: q52494ab232
  task: parent
  text: Go on?
  choices: []
usage:
  input_tokens: 0
  output_tokens: 0
  cache_read_tokens: 0
  cache_write_tokens: 0
  peak_context_tokens: null
  cost_usd: null
tasks:
  study:
    status: completed
    started_at: 2026-12-26T04:29:02.676Z
    finished_at: 2026-12-26T04:29:02.798Z
    wave: 1
    execution_mode: subagents
    execution_mode_decision:
      resolved_mode: subagents
      source: plan_default
    retries: 0
    model: sonnet
    plugins:
      policy/retry: sha256:ede6f11f68c4ca1ac08cd51deace71f7965e3c88cefafa553992d148aeee365a
      skill/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
      validator/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
    foreach_instances:
    - index: 0
      status: completed
      started_at: 2026-12-26T04:29:02.676Z
      finished_at: 2026-12-26T04:29:02.745Z
      retries: 0
      model: sonnet
      validation:
      - schema: probe
        result: pass
        errors: []
      artefact_path: artefacts/study/0.txt
      attempts:
      - tier: sonnet
        duration_ms: 66
      plugins:
        policy/retry: sha256:ede6f11f68c4ca1ac08cd51deace71f7965e3c88cefafa553992d148aeee365a
        skill/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
        validator/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
    - index: 1
      status: completed
      started_at: 2026-12-26T04:29:02.746Z
      finished_at: 2026-12-26T04:29:02.798Z
      retries: 0
      model: sonnet
      validation:
      - schema: probe
        result: pass
        errors: []
      artefact_path: artefacts/study/1.txt
      attempts:
      - tier: sonnet
        duration_ms: 51
      plugins:
        policy/retry: sha256:ede6f11f68c4ca1ac08cd51deace71f7965e3c88cefafa553992d148aeee365a
        skill/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
        validator/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
  flaky:
    status: completed
    started_at: 2026-12-26T04:29:02.674Z
    finished_at: 2026-12-26T04:29:02.689Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/flaky.txt
    attempts:
    - tier: sonnet
      duration_ms: 5
      failure: crash
      errors:
      - '`probe` trapped, as a panic or an abort does; its log ends: once'
      decision: run_again
      log_path: runs/flaky/attempt-1.log
    - tier: sonnet
      duration_ms: 8
      log_path: runs/flaky/attempt-2.log
    plugins:
      policy/retry: sha256:ede6f11f68c4ca1ac08cd51deace71f7965e3c88cefafa553992d148aeee365a
      skill/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
  parent:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-26T04:29:02.803Z
    wave: 2
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 9
    children:
    - status: completed
      tasks:
        child:
          status: completed
          started_at: 2026-12-26T04:29:02.806Z
          finished_at: 2026-12-26T04:29:02.812Z
          wave: 1
          execution_mode: inline
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/parent/children/1.1/artefacts/child.txt
          attempts:
          - tier: sonnet
            duration_ms: 5
          plugins:
            policy/retry: sha256:ede6f11f68c4ca1ac08cd51deace71f7965e3c88cefafa553992d148aeee365a
            skill/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
    plugins:
      policy/retry: sha256:ede6f11f68c4ca1ac08cd51deace71f7965e3c88cefafa553992d148aeee365a
      skill/probe: sha256:17887050eb442b76b590677cd4c05b66ebaeea326285d84184cf41db9c3a4d73
