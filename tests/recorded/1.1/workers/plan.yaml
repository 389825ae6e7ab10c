version: 2
tasks:
  - {id: files, skill: glob, inputs: {pattern: "?.txt"}}
  - id: edit
    foreach: ${files}
    runs_on: kept
    skill: write-file
    inputs: {path: "${item}", content: "edited\n"}
    verify: sh -c 'grep -q edited "$0"' ${item}
  - {id: end, skill: ask, depends_on: [edit], inputs: {question: Done?}}
outputs: {answer: "${end}", edited: "${files}"}
