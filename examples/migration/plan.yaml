name: migration
version: 1
project_root: ${inputs.folder}

inputs:
  folder: null
  pattern: "shop/*.py"
  change: Replace each use of the % operator on text with an f-string.

tasks:
  - id: files
    skill: glob
    inputs:
      pattern: ${inputs.pattern}

  - id: migrate
    skill: prompt
    foreach: ${files}
    execution_mode: subagents
    parallel_group: files
    isolate: true
    allow: [agent, "write:${item}", "run:python3"]
    inputs:
      prompt: "Edit `${item}`, and no other file. ${inputs.change}"
    expected_output_schema: command
    schema_context:
      argv: [python3, -B, -m, unittest, discover, -s, tests, -t, .]
      stdin: false
