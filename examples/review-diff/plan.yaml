name: review-diff
version: 2

inputs:
  base: HEAD

tasks:
  - id: diff
    run: git diff ${inputs.base} --
    inputs: {format: result}

  - id: triage
    when: ${diff.stdout} != ""
    prompt: Which areas does this diff bear on? Name all that apply, or none.
    inputs: {diff: "${diff.stdout}", tools: []}
    expected_output_schema: json_schema
    schema_context:
      schema:
        type: object
        required: [areas]
        properties:
          areas: {type: array, items: {enum: [security, api]}}

  - id: security
    when: '"security" in ${triage.areas}'
    plan: reviewer.yaml
    inputs: {diff: "${diff.stdout}", focus: unchecked input and leaked secrets}

  - id: api
    when: '"api" in ${triage.areas}'
    plan: reviewer.yaml
    inputs: {diff: "${diff.stdout}", focus: changes that break existing callers}

  - id: page
    after: [security, api]
    skill: template
    inputs:
      values:
        reviews:
          - {area: Security, findings: "${security.findings}"}
          - {area: API, findings: "${api.findings}"}
      template: |
        # Review
        {% for review in reviews if review.findings is not none %}

        ## {{ review.area }}

        {% for finding in review.findings %}
        - {{ finding.file | code_span }} {{ finding.problem | code_span }}
        {% else %}
        No findings.
        {% endfor %}
        {% endfor %}

outputs:
  review: ${page}
