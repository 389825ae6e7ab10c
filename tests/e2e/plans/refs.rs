//! What refs give, and how outputs bind.

use serde_json::json;

use crate::support::Project;
use crate::support::expect::{assert_fits, expect};

#[test]
fn a_whole_ref_keeps_its_type_and_one_within_text_is_written_out() {
    expect(
        r#"
        inputs: {folder: docs, deep: {list: [7]}}
        tasks:
          - {id: a, inputs: {n: 1.5, flag: true, none: null, list: [[1], [1, 2]], text: "$${a.n}"}}
          - inputs: {n: "${a.n}", flag: "${a.flag}", none: "${a.none}", list: "${a.list}"}
            gives: {n: 1.5, flag: true, none: null, list: [[1], [1, 2]]}
          - inputs: {at: [{any: [depth, "${a.list.1.1}"]}]}
            gives: {at: [{any: [depth, 2]}]}
          - inputs: {text: "${a.n}, ${a.flag} in ${inputs.folder}/${inputs.deep.list.0}"}
            gives: {text: "1.5, true in docs/7"}
          - inputs: {whole: "${a.text}", within: "<${a.text}>"}
            gives: {whole: "${a.n}", within: "<${a.n}>"}
          - inputs: {shell: "cd ${HOME:-/} && echo $$ $${a}"}
            gives: {shell: "cd ${HOME:-/} && echo $$ ${a}"}
          - inputs: {chain: "${a.list | flatten | unique}", bare: "${a | keys}"}
            gives: {chain: [1, 2], bare: [n, flag, none, list, text]}
          - inputs: {called: "${heuristics.flatten(a.list)}"}
            gives: {called: [1, 1, 2]}
          - foreach: ["${a.n}", {key: "${inputs.folder}"}]
            execution_mode: inline
            inputs: {item: "${item}"}
            gives: [{item: 1.5}, {item: {key: docs}}]
        expect: {warnings: []}
        "#,
    );
}

#[test]
fn the_workspace_and_the_project_root_are_absolute_paths() {
    let project = Project::new();
    let plan = "tasks: [{inputs: {output: '${project_root} ${workspace}/artefacts'}}]";
    let ran = project.expect(plan, &["--workspace", "out"]);
    assert_eq!(
        ran.read("artefacts/t0.txt"),
        format!("{0} {0}/out/artefacts", project.root.display())
    );
}

#[test]
fn an_output_binds_as_parsed_else_as_json_else_as_text() {
    expect(
        r#"
        tasks:
          - {id: json, inputs: {output: " {\"a\": [1]}\n"}}
          - {id: number, inputs: {output: "42\n"}}
          - {id: text, inputs: {output: "a: 1"}}
          - {id: fenced, inputs: {output: "```yaml\na: [2]\n```\n"}}
          - {id: parsed, inputs: {output: "a: 1"}, expected_output_schema: yaml_map}
          - {id: named, inputs: {output: {output: inner, other: 1}}}
          - {id: list, inputs: {output: [x, y]}, outputs: {files: list}}
          - inputs: {json: "${json}", number: "${number}", text: "${text}", parsed: "${parsed}"}
            gives: {json: {a: [1]}, number: "42\n", text: "a: 1", parsed: {a: 1}}
          - inputs: {text: "${text.a}", fenced: "${fenced.a}", list: "${list.files}"}
            gives: {text: 1, fenced: [2], list: [x, y]}
          - inputs: {text: "${text.output}", json: "${json.output}", named: "${named.output}"}
            gives: {text: "a: 1", json: {a: [1]}, named: inner}
        "#,
    );
}

#[test]
fn a_fan_out_binds_as_a_list_in_item_order() {
    expect(
        r#"
        defaults: {execution_mode: subagents}
        tasks:
          - {id: each, foreach: [40, 0, 0], parallel_group: g, inputs: {sleep_ms: "${item}"}}
          - inputs: {whole: "${each}", field: "${each.sleep_ms}"}
            gives: {whole: [{sleep_ms: 40}, {sleep_ms: 0}, {sleep_ms: 0}], field: [40, 0, 0]}
          - foreach: ${each}
            inputs: {output: "${item.sleep_ms} ms"}
            gives: [40 ms, 0 ms, 0 ms]
          - {id: one, foreach: [x], inputs: {output: "${item}"}}
          - {id: none, foreach: [], expect: {foreach_instances: []}}
          - inputs: {one: "${one}", none: "${none}", field: "${none.any}"}
            gives: {one: [x], none: [], field: []}
          - {foreach: "${none}", expect: {foreach_instances: []}}
        "#,
    );
}

#[test]
fn a_ref_with_no_value_blocks_its_task_and_says_why() {
    expect(
        r#"
        defaults: {execution_mode: inline}
        tasks:
          - {id: a, inputs: {files: [x], none: null}}
          - {id: two, inputs: {output: [1]}, outputs: {first: list, second: list}}
          - id: typo
            inputs: {x: "${a.file}"}
            expect:
              status: blocked
              reason: "unresolved_ref: ${a.file}: …did you mean `files`?"
              attempts: [{failure: unresolved-ref, decision: skip_dependents}]
          - inputs: {x: "in ${a.files}"}
            expect: {status: blocked, reason: "…but is a list"}
          - inputs: {x: "in ${a.none}"}
            expect: {status: blocked, reason: "…but is empty"}
          - inputs: {x: "${two.first}"}
            expect: {status: blocked, reason: "…a list, which has no field `first`"}
          - inputs: {x: "${a.files | keys}"}
            expect: {status: blocked, reason: "unresolved_ref: ${a.files | keys}: …"}
          - foreach: ${a}
            max_failed: 9
            expect: {status: blocked, reason: "…needs a list, but this is a mapping"}
          - foreach: [{n: 1}, {}]
            inputs: {n: "${item.n}"}
            expect: {status: blocked, foreach_instances: [{status: completed}, {status: blocked}]}
          - depends_on: [typo]
            expect: {status: skipped, reason: "…`typo`…"}
        expect: {status: partial}
        "#,
    );
}

#[test]
fn a_doubtful_ref_is_a_warning() {
    expect(
        r#"
        tasks:
          - {id: draft, inputs: {extra: 1}, outputs: {text: str}}
          - {id: b, inputs: {x: "${draft.extra}", y: "see ${darft}"}, gives: {x: 1, y: "see ${darft}"}}
        expect:
          warnings:
            - {code: undeclared_output, task: b, field: inputs.x}
            - {code: invalid_ref, task: b, field: inputs.y, help: "did you mean `draft`?…"}
        "#,
    );
}

#[test]
fn inputs_are_set_as_text_as_json_or_from_a_file() {
    let project = Project::new();
    project.write("a note.txt", "\u{feff}${kept}\n");
    let plan = r#"
        inputs: {kept: 1, text: x, json: x, file: null, empty: x}
        tasks:
          - inputs: {all: "${inputs}"}
            gives: {all: {kept: 1, text: "a=1", json: [true], file: "${kept}\n", empty: ""}}
    "#;
    let args = ["text=a=1", "json:=[true]", "file=@a note.txt", "empty="].map(|it| ["-i", it]);
    project.expect(plan, args.as_flattened());

    assert_fits(
        &project.run(&["-i", "txet=1"]).exits(2).report()["errors"],
        "[{code: unknown_input, help: 'did you mean `text`?'}, {code: missing_input}]",
    );
    for (input, said) in [
        ("text", "write KEY=TEXT"),
        ("=1", "name is missing"),
        ("json:=yes", "must be JSON"),
        ("file=@none.txt", "cannot read none.txt"),
    ] {
        assert_eq!(project.run(&["-i", input]).exits(2).says(said).result(), json!(null));
    }
}
