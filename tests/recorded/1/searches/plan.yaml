name: searches
version: 1
project_root: .
tasks:
  - {id: names, skill: glob, inputs: {path: src, pattern: "**/*.{rs,gen}"}}
  - {id: lines, skill: grep, inputs: {pattern: todo, ignore_case: true, glob: "*.rs"}}
  - {id: first, skill: grep, inputs: {pattern: TODO, path: src, max_matches: 1}}
  - {id: look, skill: look, inputs: {}}
