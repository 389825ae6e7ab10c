# yaml-language-server: $schema=.planbox/plan.schema.json
name: hello
version: 1
project_root: .

# Set an input from outside:  planbox run plan.yaml -i 'names:=["Mars", "Venus"]'
inputs:
  names: [world, planbox]

# `planbox plugin list` shows the skills and validators that a task can name.
tasks:
  # One instance runs for each name, and a validator judges each output.
  - id: measure
    skill: template
    foreach: ${inputs.names}
    execution_mode: subagents
    parallel_group: names
    inputs:
      values:
        name: ${item}
      template: '{"name": {{ name | tojson }}, "letters": {{ name | length }}}'
    expected_output_schema: json_obj
    schema_context:
      required_keys: [name, letters]

  # The ref to `measure` makes this task wait for it, and gives the list of its outputs.
  # Its own output is artefacts/greet.txt in the run's folder.
  - id: greet
    skill: template
    inputs:
      values:
        measured: ${measure}
      template: |
        {% for each in measured %}
        Hello, {{ each.name }}! Your name has {{ each.letters }} letters.
        {% endfor %}

  # A task for a model. `planbox doctor` shows which it would use; run it with --allow agent.
  # - id: poem
  #   skill: prompt
  #   inputs:
  #     prompt: Turn these greetings into a short poem.
  #     greetings: ${greet}
