report_version: 1
plan_name: searches
plan_version: 1
started_at: 2026-12-31T13:37:53.731Z
finished_at: 2026-12-31T13:37:54.55Z
status: completed
reason: null
errors: []
warnings: []
failed_task_ids: []
reporting_errors: []
usage:
  input_tokens: 200
  output_tokens: 20
  cache_read_tokens: 0
  cache_write_tokens: 0
  peak_context_tokens: 110
  cost_usd: null
tasks:
  names:
    status: completed
    started_at: 2026-12-31T13:37:53.741Z
    finished_at: 2026-12-31T13:37:53.743Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/names.txt
    attempts:
    - tier: sonnet
      duration_ms: 1
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/glob: sha256:552a98e6892690bc128ccfd83ed29e9d09d44dd3b286e145b1400c33aed08b42
  lines:
    status: completed
    started_at: 2026-12-31T13:37:53.743Z
    finished_at: 2026-12-31T13:37:53.744Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/lines.txt
    attempts:
    - tier: sonnet
      duration_ms: 0
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/grep: sha256:552a98e6892690bc128ccfd83ed29e9d09d44dd3b286e145b1400c33aed08b42
  first:
    status: completed
    started_at: 2026-12-31T13:37:53.744Z
    finished_at: 2026-12-31T13:37:53.745Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/first.txt
    concerns:
    - more than 1 lines match and the rest are left out; raise `max_matches`
    attempts:
    - tier: sonnet
      duration_ms: 1
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/grep: sha256:552a98e6892690bc128ccfd83ed29e9d09d44dd3b286e145b1400c33aed08b42
  look:
    status: completed
    started_at: 2026-12-31T13:37:53.745Z
    finished_at: 2026-12-31T13:37:54.55Z
    wave: 1
    execution_mode: inline
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/look.txt
    usage:
      input_tokens: 200
      output_tokens: 20
      cache_read_tokens: 0
      cache_write_tokens: 0
      peak_context_tokens: 110
      cost_usd: null
    attempts:
    - tier: sonnet
      duration_ms: 804
      usage:
        input_tokens: 200
        output_tokens: 20
        cache_read_tokens: 0
        cache_write_tokens: 0
        peak_context_tokens: 110
        cost_usd: null
    plugins:
      policy/retry: sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57
      skill/look: sha256:41daf3795cd3e6c7b884491024581ab3db7bfad559f5b4102b0bede048d78d83
