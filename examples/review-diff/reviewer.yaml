version: 2

inputs:
  diff: null
  focus: null

tasks:
  - id: review
    prompt: Review this diff for ${inputs.focus}. Read the code around it where that helps.
    inputs: {diff: "${inputs.diff}"}
    allow: [agent]
    expected_output_schema: json_schema
    schema_context:
      schema:
        type: object
        required: [findings]
        properties:
          findings:
            type: array
            items:
              type: object
              required: [file, problem]
              properties: {file: {type: string}, problem: {type: string}}

outputs:
  findings: ${review.findings}
