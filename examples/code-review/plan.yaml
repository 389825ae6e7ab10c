name: code-review
version: 1
project_root: ${inputs.folder}

inputs:
  folder: null
  pattern: "**/*.{c,cc,cpp,go,h,java,js,py,rb,rs,sh,ts}"

tasks:
  - id: files
    skill: glob
    inputs:
      pattern: ${inputs.pattern}

  - id: review
    skill: review-file
    foreach: ${files}
    execution_mode: subagents
    parallel_group: reviews
    inputs:
      arguments: ${item}
    expected_output_schema: json_schema
    schema_context:
      schema:
        type: object
        required: [findings]
        additionalProperties: false
        properties:
          findings:
            type: array
            items:
              type: object
              required: [file, line, severity, problem]
              additionalProperties: false
              properties:
                file: { type: string }
                line: { type: integer, minimum: 1 }
                severity: { enum: [high, medium, low] }
                problem: { type: string, minLength: 1 }

  - id: merge
    skill: template
    inputs:
      values:
        files: ${files}
        findings: ${review.findings | flatten}
      template: |
        # Code review

        Files: {{ files | length }}. Findings: {{ findings | length }}.
        {% for severity in ["high", "medium", "low"] %}
        {% for finding in findings if finding.severity == severity %}
        {% if loop.first %}

        ## Severity: {{ severity }}

        {% endif %}
        - {{ (finding.file ~ ":" ~ finding.line) | code_span }} {{ finding.problem | code_span }}
        {% endfor %}
        {% endfor %}

  - id: save
    skill: write-file
    inputs:
      path: ${workspace}/artefacts/findings.md
      content: ${merge}
