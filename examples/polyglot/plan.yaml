name: polyglot
version: 1
project_root: .

inputs:
  title: "Tides: Why Twice a Day?"
  file: article.txt
  max_characters: 160

tasks:
  - id: teaser
    skill: abridge                  # Python
    inputs:
      path: ${inputs.file}
    expected_output_schema: fits    # JavaScript
    schema_context:
      max_characters: ${inputs.max_characters}
    on_fail: ask-for-less           # Rust
    retry_on_validation_fail: 5

  - id: save
    skill: write-file
    inputs:
      path: ${workspace}/artefacts/${inputs.title | slug}.txt    # C
      content: ${teaser}
