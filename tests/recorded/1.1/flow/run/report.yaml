report_version: 1
plan_name: plan
plan_version: 2
started_at: 2026-12-31T13:52:35.553Z
finished_at: 2026-12-31T13:52:36.439Z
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
    started_at: 2026-12-31T13:52:35.573Z
    finished_at: 2026-12-31T13:52:35.605Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/files.txt
    attempts:
    - tier: sonnet
      duration_ms: 27
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/glob: sha256:62b641a9c4e7d4b86cd8a0628b5d770acf297c02a66d11104a1bade5b6d13e16
  large:
    status: completed
    started_at: 2026-12-31T13:52:35.563Z
    finished_at: 2026-12-31T13:52:35.599Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/large.txt
    attempts:
    - tier: sonnet
      duration_ms: 34
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/read-file: sha256:8561b18917662df57af029ac90d04b3495f8c35b168fff683f17f0625c3d9ff6
  lines:
    status: completed
    started_at: 2026-12-31T13:52:35.578Z
    finished_at: 2026-12-31T13:52:35.585Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/lines.txt
    concerns:
    - more than 1 lines match and the rest are left out; raise `max_matches`
    attempts:
    - tier: sonnet
      duration_ms: 7
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/grep: sha256:62b641a9c4e7d4b86cd8a0628b5d770acf297c02a66d11104a1bade5b6d13e16
  edit:
    status: completed
    started_at: 2026-12-31T13:52:35.608Z
    finished_at: 2026-12-31T13:52:36.301Z
    wave: 2
    execution_mode: subagents
    execution_mode_decision:
      resolved_mode: subagents
      source: plan_default
    retries: 0
    model: sonnet
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      validator/command: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
    foreach_instances:
    - index: 0
      status: completed
      started_at: 2026-12-31T13:52:35.609Z
      finished_at: 2026-12-31T13:52:35.998Z
      retries: 0
      model: sonnet
      validation:
      - schema: command
        result: pass
        errors: []
      artefact_path: artefacts/edit/0.json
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
        duration_ms: 336
      children:
      - status: completed
        tasks:
          write:
            status: completed
            started_at: 2026-12-31T13:52:35.663Z
            finished_at: 2026-12-31T13:52:35.67Z
            wave: 1
            execution_mode: subagents
            retries: 0
            model: sonnet
            validation: []
            artefact_path: runs/edit/0/children/tasks/artefacts/write.txt
            attempts:
            - tier: sonnet
              duration_ms: 7
            plugins:
              policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
              skill/write-file: sha256:8561b18917662df57af029ac90d04b3495f8c35b168fff683f17f0625c3d9ff6
          never:
            status: skipped
            reason: its condition `${index} > 5` is false
            skip_cause: condition
            started_at: 2026-12-31T13:52:35.662Z
            finished_at: 2026-12-31T13:52:35.662Z
            wave: 1
            execution_mode: subagents
            retries: 0
            plugins:
              policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
              skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
      plugins:
        policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
        validator/command: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
    - index: 1
      status: completed
      started_at: 2026-12-31T13:52:35.608Z
      finished_at: 2026-12-31T13:52:36.301Z
      retries: 0
      model: sonnet
      validation:
      - schema: command
        result: pass
        errors: []
      artefact_path: artefacts/edit/1.json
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
        duration_ms: 615
      children:
      - status: completed
        tasks:
          write:
            status: completed
            started_at: 2026-12-31T13:52:35.687Z
            finished_at: 2026-12-31T13:52:35.696Z
            wave: 1
            execution_mode: subagents
            retries: 0
            model: sonnet
            validation: []
            artefact_path: runs/edit/1/children/tasks/artefacts/write.txt
            attempts:
            - tier: sonnet
              duration_ms: 8
            plugins:
              policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
              skill/write-file: sha256:8561b18917662df57af029ac90d04b3495f8c35b168fff683f17f0625c3d9ff6
          never:
            status: skipped
            reason: its condition `${index} > 5` is false
            skip_cause: condition
            started_at: 2026-12-31T13:52:35.686Z
            finished_at: 2026-12-31T13:52:35.686Z
            wave: 1
            execution_mode: subagents
            retries: 0
            plugins:
              policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
              skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
      plugins:
        policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
        validator/command: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
  joined:
    status: completed
    started_at: 2026-12-31T13:52:35.611Z
    finished_at: 2026-12-31T13:52:35.621Z
    wave: 2
    execution_mode: subagents
    execution_mode_decision:
      resolved_mode: subagents
      source: plan_default
    retries: 0
    model: sonnet
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
    foreach_instances:
    - index: 0
      status: completed
      started_at: 2026-12-31T13:52:35.611Z
      finished_at: 2026-12-31T13:52:35.621Z
      retries: 0
      model: sonnet
      validation: []
      artefact_path: artefacts/joined/0.txt
      attempts:
      - tier: sonnet
        duration_ms: 10
      plugins:
        policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
        skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
    - index: 1
      status: completed
      started_at: 2026-12-31T13:52:35.612Z
      finished_at: 2026-12-31T13:52:35.62Z
      retries: 0
      model: sonnet
      validation: []
      artefact_path: artefacts/joined/1.txt
      attempts:
      - tier: sonnet
        duration_ms: 7
      plugins:
        policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
        skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
  loop:
    status: completed
    started_at: 2026-12-31T13:52:35.579Z
    finished_at: 2026-12-31T13:52:35.607Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/loop.txt
    attempts:
    - tier: sonnet
      duration_ms: 27
    children:
    - status: completed
      tasks:
        loop:
          status: completed
          started_at: 2026-12-31T13:52:35.58Z
          finished_at: 2026-12-31T13:52:35.586Z
          wave: 1
          execution_mode: subagents
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/loop/children/round-1/artefacts/loop.txt
          attempts:
          - tier: sonnet
            duration_ms: 6
          plugins:
            policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
            skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
    - status: completed
      tasks:
        loop:
          status: completed
          started_at: 2026-12-31T13:52:35.588Z
          finished_at: 2026-12-31T13:52:35.605Z
          wave: 1
          execution_mode: subagents
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/loop/children/round-2/artefacts/loop.txt
          attempts:
          - tier: sonnet
            duration_ms: 11
          plugins:
            policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
            skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
  sub:
    status: completed
    started_at: 2026-12-31T13:52:35.563Z
    finished_at: 2026-12-31T13:52:35.597Z
    wave: 1
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    artefact_path: artefacts/sub.json
    attempts:
    - tier: sonnet
      duration_ms: 30
    children:
    - status: completed
      tasks:
        say:
          status: completed
          started_at: 2026-12-31T13:52:35.569Z
          finished_at: 2026-12-31T13:52:35.571Z
          wave: 1
          execution_mode: subagents
          retries: 0
          model: sonnet
          validation: []
          artefact_path: runs/sub/children/tasks/artefacts/say.txt
          attempts:
          - tier: sonnet
            duration_ms: 1
          plugins:
            policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
            skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
  end:
    status: pending
    reason: it waits for an answer
    started_at: 2026-12-31T13:52:36.303Z
    wave: 3
    execution_mode: subagents
    retries: 0
    model: sonnet
    validation: []
    attempts:
    - tier: sonnet
      duration_ms: 113
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/ask: sha256:aa48de058456d784fe65b955984997d4282dda5ff75e72f13d096cb30ce46f8c
  tell:
    status: pending
    wave: 4
    retries: 0
    plugins:
      policy/retry: sha256:e8b44ca99661df4c94de45b009153ae5d2360ecde0fddb1c34ee285d469b74e5
      skill/mock-emit: sha256:db17abea8b4c13ce017b7c875dcba2e41499087df987d129da0c954c468c3f13
