name: doc-audit
version: 1

inputs:
  folder: ../..
project_root: ${inputs.folder}

defaults:
  execution_mode: subagents

tasks:
  - id: find
    skill: glob
    inputs:
      pattern: "**/*.{[mM][dD],markdown}"

  - id: check
    skill: check-links
    foreach: ${find}
    parallel_group: files
    inputs:
      path: ${item}
    expected_output_schema: json_schema
    schema_context:
      schema:
        type: object
        required: [path, checked, external, problems, not_checked]
        additionalProperties: false
        properties:
          path: { type: string }
          checked: { type: integer, minimum: 0 }
          external: { type: integer, minimum: 0 }
          problems: { $ref: "#/$defs/findings" }
          not_checked: { $ref: "#/$defs/findings" }
        $defs:
          findings:
            type: array
            items:
              type: object
              required: [line, target, reason]
              additionalProperties: false
              properties:
                line: { type: integer, minimum: 1 }
                target: { type: string }
                # Plain words only, because the summary prints it as Markdown.
                reason: { type: string, pattern: "^[A-Za-z0-9 ,-]+$" }

  - id: summary
    skill: template
    inputs:
      values:
        files: ${check}
      template: |
        {% macro count(kind) %}{{ files | map(attribute=kind) | map("length") | sum }}{% endmacro %}
        {% macro section(title, kind) %}
          {% for file in files if file[kind] %}
            {% if loop.first %}

        ## {{ title }}
            {% endif %}

        ### {{ file.path | code_span }}

            {% for finding in file[kind] %}
        - Line {{ finding.line }}: {{ finding.target | code_span }}: {{ finding.reason }}
            {% endfor %}
          {% endfor %}
        {% endmacro %}
        # Documentation audit

        - Markdown files: {{ files | length }}
        - Links checked: {{ files | map(attribute="checked") | sum }}
        - Problems: {{ count("problems") }}
        - Links not checked: {{ count("not_checked") }}
        - External links, not followed: {{ files | map(attribute="external") | sum }}
        {{ section("Problems", "problems") }}{{ section("Not checked", "not_checked") -}}

  - id: save
    skill: write-file
    inputs:
      path: ${workspace}/artefacts/doc-audit.md
      content: ${summary}
