version: 2
tasks:
  - {id: files, skill: glob, inputs: {pattern: "?.txt"}}
  - {id: tool, skill: mcp, inputs: {server: notes, tool: get, arguments: {}}}
  - {id: edit, isolate: true, prompt: "Do this: ${tool}"}
  - {id: end, skill: ask, depends_on: [edit], inputs: {question: Done?}}
outputs: {answer: "${end}", edited: "${files}"}
