name: prompts
version: 1
project_root: .
defaults: {execution_mode: subagents}
inputs: {notes: [[apples], [pears, apples]]}
tasks:
  - id: titles
    skill: title
    foreach: ${inputs.notes | flatten | unique}
    inputs: {note: "${item}"}
    expected_output_schema: regex
    schema_context: {pattern: reply}
  - id: summary
    skill: prompt
    inputs: {prompt: Sum these up., titles: "${titles}"}
  - id: approve
    skill: ask
    depends_on: [summary]
    inputs: {question: Go on?}
  - id: publish
    skill: prompt
    depends_on: [approve]
    inputs: {prompt: "Publish ${summary}"}
