report_version: 1
plan_name: prompts
plan_version: 1
started_at: 2026-12-29T05:06:57.074Z
finished_at: 2026-12-29T05:07:04.353Z
status: paused
reason: waiting_for_answers
errors: []
warnings:
- code: runs_in_order
  message: these instances run one after another
  help: give the task a `parallel_group` to run them at the same time
  file: plan.yaml
  line: 9
  task: titles
  field: foreach
failed_task_ids: []
reporting_errors: []
questions:
- id: q6babbb0f70
  task: approve
  text: Go on?
  choices: []
usage:
  input_tokens: 30
  output_tokens: 6
  cache_read_tokens: 0
  cache_write_tokens: 0
  peak_context_tokens: 12
  cost_usd: null
tasks:
  titles:
    status: completed
    started_at: 2026-12-29T05:06:57.174Z
    finished_at: 2026-12-29T05:07:04.227Z
    wave: 1
    execution_mode: subagents
    execution_mode_decision:
      resolved_mode: subagents
      source: plan_default
    retries: 0
    model: sonnet
    usage:
      input_tokens: 20
      output_tokens: 4
      cache_read_tokens: 0
      cache_write_tokens: 0
      peak_context_tokens: 12
      cost_usd: null
    plugins:
      helper/flatten: sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2
      helper/unique: sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/title: sha256:ab535a441e94d496caf6253208f4f281cca8e570893d1f7a8dcf806928d6aeb2
      validator/regex: sha256:6b329746b71ae46526ba1d575dfc61057b6f574c6306a241bf20ed2b6a46649b
    foreach_instances:
    - index: 0
      status: completed
      started_at: 2026-12-29T05:06:57.174Z
      finished_at: 2026-12-29T05:07:04.079Z
      retries: 0
      model: sonnet
      validation:
      - schema: regex
        result: pass
        errors: []
      artefact_path: artefacts/titles/0.txt
      usage:
        input_tokens: 10
        output_tokens: 2
        cache_read_tokens: 0
        cache_write_tokens: 0
        peak_context_tokens: 12
        cost_usd: null
      attempts:
      - tier: sonnet
        duration_ms: 6903
        usage:
          input_tokens: 10
          output_tokens: 2
          cache_read_tokens: 0
          cache_write_tokens: 0
          peak_context_tokens: 12
          cost_usd: null
      plugins:
        helper/flatten: sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2
        helper/unique: sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2
        policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
        skill/title: sha256:ab535a441e94d496caf6253208f4f281cca8e570893d1f7a8dcf806928d6aeb2
        validator/regex: sha256:6b329746b71ae46526ba1d575dfc61057b6f574c6306a241bf20ed2b6a46649b
    - index: 1
      status: completed
      started_at: 2026-12-29T05:07:04.079Z
      finished_at: 2026-12-29T05:07:04.227Z
      retries: 0
      model: sonnet
      validation:
      - schema: regex
        result: pass
        errors: []
      artefact_path: artefacts/titles/1.txt
      usage:
        input_tokens: 10
        output_tokens: 2
        cache_read_tokens: 0
        cache_write_tokens: 0
        peak_context_tokens: 12
        cost_usd: null
      attempts:
      - tier: sonnet
        duration_ms: 146
        usage:
          input_tokens: 10
          output_tokens: 2
          cache_read_tokens: 0
          cache_write_tokens: 0
          peak_context_tokens: 12
          cost_usd: null
      plugins:
        helper/flatten: sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2
        helper/unique: sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2
        policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
        skill/title: sha256:ab535a441e94d496caf6253208f4f281cca8e570893d1f7a8dcf806928d6aeb2
        validator/regex: sha256:6b329746b71ae46526ba1d575dfc61057b6f574c6306a241bf20ed2b6a46649b
  summary:
    status: completed
    started_at: 2026-12-29T05:07:04.245Z
    finished_at: 2026-12-29T05:07:04.323Z
    wave: 2
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/summary.txt
    usage:
      input_tokens: 10
      output_tokens: 2
      cache_read_tokens: 0
      cache_write_tokens: 0
      peak_context_tokens: 12
      cost_usd: null
    attempts:
    - tier: sonnet
      duration_ms: 77
      usage:
        input_tokens: 10
        output_tokens: 2
        cache_read_tokens: 0
        cache_write_tokens: 0
        peak_context_tokens: 12
        cost_usd: null
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/prompt: sha256:553439920dc141911ddf77fef408a9d8020f6fb3fb5ab02e79b0e45081b4f9d1
  approve:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-29T05:07:04.324Z
    wave: 3
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 22
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/ask: sha256:0ccc2439b503e14a7e89c8fc9d7a44a4a29948cd076e96daa65560417584d5f9
  publish:
    status: pending
    wave: 4
    retries: 0
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/prompt: sha256:553439920dc141911ddf77fef408a9d8020f6fb3fb5ab02e79b0e45081b4f9d1
