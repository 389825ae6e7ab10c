version: 2
tasks:
  - {id: files, skill: glob, inputs: {pattern: "?.txt"}}
  - {id: large, skill: read-file, inputs: {path: large.md}}
  - {id: lines, skill: grep, inputs: {pattern: share, glob: large.md, max_matches: 1}}
  - id: edit
    foreach: ${files}
    isolate: true
    verify: sh -c 'grep -q edited "$0"' ${item}
    tasks:
      - {id: write, skill: write-file, allow: ["write:${item}"], inputs: {path: "${item}", content: "edited\n"}}
      - {id: never, when: "${index} > 5", skill: mock-emit, inputs: {output: never}}
  - {id: joined, foreach: "${files}", skill: mock-emit, inputs: {output: ok, text: "${item} ${large}"}}
  - {id: loop, skill: mock-emit, inputs: {output: {round: "${round}"}}, repeat: {until: "${loop.round} == 2", max: 3}}
  - {id: sub, plan: sub.yaml, inputs: {word: hello}}
  - {id: end, skill: ask, depends_on: [edit], inputs: {question: Done?}}
outputs: {answer: "${end}", edited: "${files}"}
finally:
  - {id: tell, skill: mock-emit, inputs: {output: "${run.status}"}}
