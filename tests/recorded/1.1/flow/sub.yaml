version: 2
inputs: {word: null}
tasks:
  - {id: say, skill: mock-emit, inputs: {output: "${inputs.word}"}}
outputs: {said: "${say}"}
