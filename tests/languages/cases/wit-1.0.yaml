# Every import and export of WIT 1.0. tests/kept/1.0 must pass these for ever, so change none.

- name: text comes back as it is
  role: skill
  inputs: {act: say, on: "é \U0001F600"}
  expect: {output: "é \U0001F600"}

- name: a skill is blocked
  role: skill
  inputs: {act: block, on: no key}
  expect: {blocked: no key}

- name: a skill fails
  role: skill
  inputs: {act: fail, on: too hard}
  expect: {error: too hard}

- name: each item of a bundle has its own outcome
  role: skill
  context: {attempt: 2, feedback: again}
  bundle:
    key: k
    items: [{act: item}, {act: block, on: no key}, {act: fail, on: too hard}]
  expect:
    outcomes: [{output: [k, "case[0]", 2, again]}, {blocked: no key}, {error: too hard}]

- name: it knows its attempt
  role: skill
  inputs: {act: attempt}
  context: {task_id: "map[3]", attempt: 2, tier: opus, feedback: again, expected_schemas: [[regex, {pattern: a}]]}
  expect:
    output: {got: [tour, "map[3]", 2, opus, again, {act: attempt}, [[regex, {pattern: a}]]]}

- name: it knows its folders
  role: skill
  inputs: {act: folders}
  expect:
    output: {got: ["${project_root}", true, true]}

- name: it reads a granted variable
  role: skill
  inputs: {act: env, on: COLOUR}
  context: {env: {COLOUR: ultramarine}}
  expect:
    output: {got: ultramarine}

- name: it logs, doubts and sleeps
  role: skill
  inputs: {act: note, on: odd}
  expect: {output: {got: null}, log: odd, concerns: [odd]}

- name: it reads a file without its byte order mark
  role: skill
  inputs: {act: read, on: a.txt}
  files: {a.txt: "\uFEFFé"}
  expect: {output: {got: é}}

- name: a missing file has its code
  role: skill
  inputs: {act: read, on: a.txt}
  expect: {output: {code: not-found}}

- name: it writes a file
  role: skill
  inputs: {act: write, on: out/a.txt}
  expect: {output: {got: null}, files: {out/a.txt: é}}

- name: it removes a file
  role: skill
  inputs: {act: remove, on: out/a.txt}
  files: {out/a.txt: old}
  expect: {output: {got: null}, files: {out/a.txt: null}}

- name: it measures a file
  role: skill
  inputs: {act: stat, on: a.txt}
  files: {a.txt: four}
  expect: {output: {got: [false, 4]}}

- name: it lists a folder
  role: skill
  inputs: {act: list, on: in}
  files: {in/a.txt: "", in/b/c.txt: ""}
  expect: {output: {got: [[in/a.txt, false], [in/b, true]]}}

- name: it finds files
  role: skill
  inputs: {act: glob, on: "**/c.*"}
  files: {in/a.txt: "", in/b/c.txt: ""}
  expect: {output: {got: [[in/b/c.txt, false]]}}

- name: it starts a program
  role: skill
  inputs: {act: run, on: git}
  effects:
    - process: {argv: [git, status], options: {cwd: ., stdin: in, env: {A: b}, timeout_s: 1.5}}
      reply: {stdout: clean, exit_code: 3}
  expect: {output: {got: [3, clean, false]}}

- name: it makes a request
  role: skill
  inputs: {act: fetch, on: "http://127.0.0.1/a"}
  effects:
    - http: {method: PUT, url: "http://127.0.0.1/a", headers: [[a, b]], body: sent}
      reply: {status: 404, headers: [[c, d]], body: gone}
  expect: {output: {got: [404, [[c, d]], gone]}}

- name: it runs an agent
  role: skill
  inputs: {act: agent, on: Look.}
  effects:
    - agent: {prompt: Look., options: {tier: opus, tools: [read], max_turns: 2, max_context_tokens: 900}}
      reply: {text: Seen., usage: {output_tokens: 7}}
  expect: {output: {got: [Seen., 7]}}

- name: it describes a tier
  role: skill
  inputs: {act: describe, on: opus}
  effects:
    - describe: opus
      reply: {backend: codex, model: null, read_only_paths: []}
  expect: {output: {got: codex}}

- name: it holds a conversation
  role: skill
  inputs: {act: converse, on: Look.}
  effects:
    - model: {tier: opus, opening: {system: Be brief.}, turn: {text: Look.}}
      reply: {tool_calls: [{id: c1, name: look, input: {}}]}
    - model: {turn: {tool_results: [{id: c1, content: seen, is_error: false}]}}
      reply: Nothing there.
  expect: {output: {got: Nothing there.}}

- name: it asks the user
  role: skill
  inputs: {act: ask, on: Which?}
  effects:
    - {question: {text: Which?, choices: []}, reply: any}
    - {question: {choices: [a, b]}, reply: b}
    - {question: Go ahead?, reply: "no"}
  expect: {output: {got: [any, b, false]}}

- name: it runs child tasks
  role: skill
  inputs: {act: tasks, on: "${a}"}
  effects:
    - {check: null, reply: [no skill]}
    - {tasks: {tasks: [{id: a, inputs: {text: "$${a}"}}]}, reply: {status: partial, tasks: {}}}
    - {plugins: null, reply: [{name: glob, role: skill, description: "", input_schema: null}]}
  expect: {output: {got: [[no skill], partial, glob]}}

- name: a validator passes
  role: validator
  output: pass
  expect: {verdict: pass, text: null, parsed: null}

- name: a validator changes what is stored
  role: validator
  output: tidy
  expect: {verdict: pass, text: tidied, parsed: [1]}

- name: a validator rejects
  role: validator
  output: other
  expect: {verdict: fail, errors: [one, two]}

- name: a validator is blocked
  role: validator
  output: block
  expect: {verdict: blocked, reason: told to}

- name: a validator compares with its baseline
  role: validator
  output: pass
  files: {notes.txt: short}
  changes: {notes.txt: much longer}
  expect: {verdict: fail, errors: [changed]}

- name: a policy sees the whole failure
  role: policy
  config: {decision: skip}
  failure:
    source: regex
    errors: [no match]
    retries_used: 1
    retries_allowed: 2
    output: text
    denials: [{message: refused, grant: agent}, {message: never}]
  expect:
    decision: skip_dependents
    reason: '["regex",["no match"],1,2,"text",[["refused","agent"],["never",null]]]'

- name: a policy retries
  role: policy
  config: {decision: retry}
  expect: {decision: retry, feedback: again, tier: opus, delay_ms: 5}

- name: a policy accepts
  role: policy
  config: {decision: accept}
  expect: {decision: accept, reason: waived}

- name: a policy aborts
  role: policy
  config: {decision: abort}
  expect: {decision: abort_plan, reason: hopeless}

- name: a helper has an argument
  role: helper
  value: {a: [1]}
  argument: 0
  expect: {value: [{a: [1]}, 0]}

- name: a helper has none
  role: helper
  value: é
  expect: {value: [é, null]}
