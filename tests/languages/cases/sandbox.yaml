# The limits of plugin.toml, and the grants, which hold in every language.

- name: CPU time is limited
  role: skill
  inputs: {act: spin}
  expect: {error: limits.cpu_time}

- name: memory is limited
  role: skill
  inputs: {act: hoard}
  expect: {error: limits.memory}

- name: an output is limited
  role: skill
  inputs: {act: flood}
  expect: {error: limits.output_size}

- name: a log is limited
  role: skill
  inputs: {act: chatter}
  expect:
    output: {got: null}
    concerns: ["`tour` logged more than 10.0 KiB, and the rest was dropped (limits.log_size)"]

- name: a secret is not read
  role: skill
  inputs: {act: read, on: .env}
  files: {.env: KEY=1}
  expect: {output: {code: denied}, denials: ["read:.env"]}

- name: nothing above the project is read
  role: skill
  inputs: {act: list, on: ..}
  expect: {output: {code: denied}}

- name: nothing is written outside its grant
  role: skill
  inputs: {act: write, on: a.txt}
  expect: {output: {code: denied}, files: {a.txt: null}}

- name: a request that is not granted gives nothing
  role: skill
  inputs: {act: write, on: out/a.txt}
  allow: []
  expect: {output: {code: denied}, files: {out/a.txt: null}}

- name: no other variable is read
  role: skill
  inputs: {act: env, on: TOKEN}
  context: {env: {TOKEN: not-for-plugins}}
  expect: {output: {got: null}, denials: ["env:TOKEN"]}

- name: no other program is started
  role: skill
  inputs: {act: run, on: sh}
  expect: {output: {code: denied}}

- name: no server is reached without a grant
  role: skill
  inputs: {act: fetch, on: "http://127.0.0.1/a"}
  allow: []
  expect: {output: {code: denied}}

- name: no agent runs without a grant
  role: skill
  inputs: {act: agent, on: Look.}
  allow: []
  expect: {output: {code: denied}, denials: [agent]}
