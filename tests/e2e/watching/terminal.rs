//! `answer`, `show --follow`, `output`, and bare names.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{ASKING, name_of, overview, start_asking};
use crate::support::{Project, Terminal, assert_has, wait_until, yaml};
use crate::version_2::lab::Lab;

#[test]
fn an_answer_reaches_a_run_with_no_terminal_while_other_tasks_go_on() {
    let (lab, run, id) = start_asking();
    assert_has(lab.planbox(&["show"]).stdout, &format!("next: planbox answer {id} TEXT --run "));
    lab.planbox(&["answer", "q0", "red"]).exits(2).says("no run of this project asks `q0`");
    lab.planbox(&["answer", &id, " "]).exits(2).says("is empty");
    lab.planbox(&["answer", &id, "dark red"]).exits(0);
    wait_until("the answer is used", || lab.count("painted dark red") == 1);
    lab.planbox(&["answer", &id, "blue", "--run", "last"]).exits(2).says("no open question");
    lab.mark("go");
    lab.wait(run).exits(0);
}

#[test]
fn an_answer_takes_the_question_off_the_runs_own_terminal() {
    let lab = Lab::new(ASKING);
    let mut terminal = Terminal::start(lab.mark("go"), &["run", "plan.yaml"]);
    terminal.wait_for("Which colour?");
    lab.planbox(&["answer", overview(&lab)["questions"][0]["id"].as_str().unwrap(), "red"])
        .exits(0);
    terminal.finish().exits(0);
    assert_eq!(lab.count("painted red"), 1);
}

#[test]
fn a_run_still_pauses_once_nothing_else_goes_on_and_answer_then_names_the_resume() {
    let (lab, run, id) = start_asking();
    let name = name_of(&lab.mark("go").wait(run).exits(3));
    lab.planbox(&["answer", &id, "dark red"])
        .exits(2)
        .says(&format!("{name} --answer '{id}=dark red'"));
    lab.planbox(&["resume", &name, "--answer", &format!("{id}=red")]).exits(0);
}

#[test]
fn two_runs_with_one_question_must_be_told_apart() {
    let (lab, first, id) = start_asking();
    let second = lab.command(&["run", "plan.yaml"]).spawn().unwrap();
    wait_until("both ask", || {
        lab.count("begun") == 2 && overview(&lab)["questions"][0].is_object()
    });
    lab.planbox(&["answer", &id, "red"]).exits(2).says("name one with --run");
    lab.planbox(&["answer", &id, "red", "--run", "last"]).exits(0);
    lab.mark("go").wait(first).exits(3);
    lab.wait(second).exits(0);
}

#[test]
fn follow_tells_of_questions_and_endings_and_exits_as_the_run_does() {
    let (lab, run, id) = start_asking();
    let mut follower = lab.command(&["show", "--follow"]).spawn().unwrap();
    let mut lines = BufReader::new(follower.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains(&format!("planbox answer {id} TEXT"))));
    lab.planbox(&["answer", &id, "red"]).exits(0);
    assert!(lines.any(|line| line == "completed paint"));
    lab.mark("go").wait(run).exits(0);
    assert_has(lab.wait(follower).exits(0).stdout, "asking completed 3 of 3 tasks");

    let (failed, _) = Project::troubled_run(&[]);
    failed.planbox(&["show", "--follow"]).exits(1);
}

#[test]
fn follow_shows_what_is_at_work_on_a_terminal() {
    let (lab, run, _) = start_asking();
    let mut terminal = Terminal::xterm(&lab, &["show", "--follow"], 100, 24);
    terminal.wait_for("meet begun go");
    lab.mark("go").wait(run).exits(3);
    terminal.finish().exits(3);
}

#[test]
fn output_is_exactly_the_text_or_else_says_why_there_is_none() {
    let lab = Lab::new(
        r#"
        tasks:
          - {id: text, skill: mock-emit, inputs: {output: "a\e[2J\n\nb"}}
          - {id: each, skill: mock-emit, foreach: [x, y], inputs: {output: '${item}'}}
          - {id: none, skill: mock-emit, foreach: [], inputs: {}}
          - {id: group, tasks: [{id: inner, run: args 1}]}
          - {id: bad, run: fail}
          - id: half
            foreach: [args, fail]
            jobs: 1
            tasks:
              - {id: first, run: fail, when: '${item} == "fail"'}
              - {id: second, run: args 2, after: [first]}"#,
    );
    let name = name_of(&lab.run(&[]).exits(1));
    let output = |args: &[&str]| lab.planbox(&[&["output"], args].concat());
    assert_eq!(output(&["text"]).exits(0).stdout, "a\u{1b}[2J\n\nb");
    assert_eq!(output(&[&name, "each[1]"]).exits(0).stdout, "y");
    assert_eq!(output(&["last", "each"]).exits(0).result(), json!(["x", "y"]));
    assert_eq!(output(&["none"]).exits(0).result(), json!([]));
    assert_eq!(output(&["group/inner"]).exits(0).stdout, "<1>");
    assert_eq!(output(&["bad"]).exits(1).says("its status is failed").stdout, "");
    assert_eq!(output(&["half[0]/second"]).exits(0).stdout, "<2>");
    output(&["half/second"]).exits(1).says("`half` has no output");
    output(&["txet"]).exits(2).says("`text`");
}

#[test]
fn a_bare_name_is_a_run_from_any_folder_and_the_list_has_time_and_cost() {
    let (project, ran) = Project::troubled_run(&[]);
    let name = name_of(&ran);
    project.write("sub/a.txt", "");
    let shown =
        project.command(&["show", &name, "--json"]).current_dir(project.root.join("sub")).spawn();
    let shown = project.wait(shown.unwrap()).exits(0).result();
    let listed = yaml(&project.planbox(&["show", "--list", "--json"]).stdout)[0].take();
    assert_eq!((&listed["name"], &listed["usage"]["cost_usd"]), (&json!(name), &json!(0.02)));
    assert_eq!(listed["duration_ms"], shown["duration_ms"]);
    let table = project.planbox(&["show", "--list"]).stdout;
    ["TIME", "COST", "$0.0200"].iter().for_each(|part| assert_has(&table, part));
    project.planbox(&["replay", &name]).exits(0);
    assert_has(project.planbox(&["check", "plan.yaml", "--reuse", &name]).exits(0).stdout, "reuse");
}
