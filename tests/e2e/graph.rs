//! `graph`.

use crate::support::Project;

/// Its skills are not installed, and its input has no value.
const PLAN: &str = r#"
    inputs: {folder: null}
    tasks:
      - {id: files, skill: glob, inputs: {pattern: "${inputs.folder}"}}
      - {id: review, skill: review-file, inputs: {}, foreach: "${files}", depends_on: [files]}
      - {id: tell_all, skill: notify, inputs: {}, depends_on: [review]}
"#;

fn graph(plan: &str, args: &[&str]) -> String {
    Project::with_plan(plan).planbox(&[&["graph", "plan.yaml"], args].concat()).exits(0).stdout
}

#[test]
fn mermaid_tells_refs_from_order_and_marks_fan_outs() {
    let expected = r#"flowchart TD
    t0["files<br>glob"]
    t1[["review<br>review-file"]]
    t2["tell_all<br>notify"]
    t0 --> t1
    t1 -.-> t2
"#;
    assert_eq!(graph(PLAN, &[]), expected);
}

#[test]
fn so_does_dot() {
    let expected = r#"digraph plan {
    node [shape=box, style=rounded];
    t0 [label="files\nglob"];
    t1 [label="review\nreview-file", peripheries=2];
    t2 [label="tell_all\nnotify"];
    t0 -> t1;
    t1 -> t2 [style=dotted];
}
"#;
    assert_eq!(graph(PLAN, &["--format", "DOT"]), expected);
}

#[test]
fn a_name_cannot_leave_its_label() {
    let plan = r#"tasks: [{id: end, inputs: {}, skill: "\"]\n<b>&\e\\"}]"#;
    let (mermaid, dot) = (graph(plan, &[]), graph(plan, &["--format", "dot"]));
    assert_eq!(mermaid, "flowchart TD\n    t0[\"end<br>#34;#93;#10;#60;b#62;#38;#27;#92;\"]\n");
    assert_eq!(dot.lines().nth(2), Some(r#"    t0 [label="end\n\"] <b>&amp; \\"];"#));
}

#[test]
fn a_broken_plan_gets_its_errors_and_no_graph() {
    let project = Project::with_plan("tasks: [{id: a, skill: x, inputs: {}, depends_on: [a]}]");
    let ran = project.planbox(&["graph", "plan.yaml"]).exits(2).says("plan.yaml:4");
    assert_eq!(ran.stdout, "");
    project.planbox(&["graph", "other.yaml"]).exits(2).says("cannot read other.yaml");
}
