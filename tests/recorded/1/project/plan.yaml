name: recorded
version: 1
project_root: .
defaults: {execution_mode: subagents}
tasks:
  - id: study
    skill: probe
    foreach: [a, b]
    inputs:
      steps:
        - read: notes.txt
        - write: ["${workspace}/artefacts/copy-${item}.txt", $LAST]
        - run: [echo, "${item}"]
        - agent: Study ${item}
    expected_output_schema: probe
    schema_context: {unchanged: notes.txt}
  - id: flaky
    skill: probe
    inputs: {steps: [in_attempt: [1, [panic: once]], log: second try, glob: "*.txt"]}
  - id: parent
    skill: probe
    depends_on: [study]
    inputs:
      steps:
        - tasks: {tasks: [{id: child, skill: probe, inputs: {steps: [stat: notes.txt]}}]}
        - ask: Go on?
