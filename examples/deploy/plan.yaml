name: deploy
version: 2

inputs:
  target: staging
  since: HEAD~1

tasks:
  - id: commits
    run: git log --stat ${inputs.since}..HEAD

  - id: summary
    prompt: Tell the person who approves this deployment what it changes, in three lines of prose.
    inputs: {commits: "${commits}"}
    allow: [agent]

  - id: approve
    skill: ask
    reuse: false
    inputs:
      question: "${summary}\n\nDeploy to ${inputs.target}?"
      choices: ["yes", "no"]

  - id: deploy
    when: ${approve} == "yes"
    run: sh deploy.sh ${inputs.target}

finally:
  - id: notify
    run: sh notify.sh ${inputs.target} ${tasks.deploy.status} ${tasks.deploy.reason}
