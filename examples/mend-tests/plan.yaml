name: mend-tests
version: 2

inputs:
  test: sh test.sh

tasks:
  - id: mend
    isolate: true
    repeat: {until: "${test.exit_code} == 0", max: 5}
    verify: sh -c ${inputs.test}
    tasks:
      - id: test
        run: sh -c ${inputs.test}
        inputs: {exit_codes: [0, 1, 2, 101], format: result}

      - id: fix
        when: ${test.exit_code} != 0
        prompt: These tests fail. Mend the code, and leave the tests as they are.
        inputs: {stdout: "${test.stdout}", stderr: "${test.stderr}"}
        allow: [agent, "write:*"]
