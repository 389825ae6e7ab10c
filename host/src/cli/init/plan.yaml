# yaml-language-server: $schema=.planbox/plan.schema.json
version: 2
name: hello
project_root: .   # this file's folder, wherever you start it

# Set an input from outside:  planbox run plan.yaml -i 'names:=["Mars", "Venus"]'
inputs:
  names: [world, planbox]

# What `planbox run` prints at the end.
outputs:
  greetings: ${greet}

# `planbox plugin list` shows the skills and validators that a task can name.
tasks:
  # One instance runs for each name, all at the same time, and a validator judges each output.
  - id: measure
    foreach: ${inputs.names}
    skill: template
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

  # A task for a model, and one for a program. `planbox doctor` shows which model it would be.
  # Run them with --allow agent --allow run:wc.
  # - id: poem
  #   prompt: Turn these greetings into a short poem.
  #   inputs:
  #     greetings: ${greet}
  # - id: count
  #   run: wc -w
  #   inputs:
  #     stdin: ${poem}
