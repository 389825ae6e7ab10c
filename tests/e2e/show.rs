//! `show` as text and as JSON.

use serde_json::{Value, json};

use crate::support::troubled::{CONTROLS, VALIDATOR_ERROR, assert_plain};
use crate::support::{Project, Terminal, assert_has, wait_until};

#[track_caller]
fn show(project: &Project, args: &[&str]) -> String {
    project.planbox(&[&["show"], args].concat()).exits(0).stdout
}

fn show_json(project: &Project) -> Value {
    project.planbox(&["show", "--json"]).result()
}

/// The words of the row that starts with `name`, without its time.
#[track_caller]
fn row(table: &str, name: &str) -> String {
    let line = table.lines().find(|line| line.split_whitespace().next() == Some(name));
    let is_time =
        |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('s');
    let words = line.unwrap_or_else(|| panic!("no {name} in:\n{table}")).split_whitespace();
    words.filter(|word| !is_time(word)).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no later {part:?} in:\n{text}")).1;
    }
}

#[test]
fn the_table_has_a_row_for_each_task_and_names_the_next_command() {
    let (project, _) = Project::troubled_run(&[]);
    let table = show(&project, &[]);
    assert_has(&table, "test partial 2 of 4 tasks completed");
    assert_eq!(row(&table, "each"), "each completed 3/3 4");
    assert_has(row(&table, "draft"), "draft failed 2 $0.0200 sonnet");
    assert_has(row(&table, "draft"), VALIDATOR_ERROR);
    assert_has(row(&table, "publish"), "skipped it depends on `draft`");

    let next = row(&table, "next:");
    let next: Vec<_> = next.strip_prefix("next: planbox show ").unwrap().split(' ').collect();
    assert_eq!(show(&project, &next), show(&project, &["draft"]));

    let run = show_json(&project);
    assert_eq!(run["critical_path"], json!(["list", "each", "draft"]));
    assert_eq!(run["usage_by_tier"]["sonnet"]["input_tokens"], 2000);
}

#[test]
fn one_task_is_told_attempt_by_attempt() {
    let (project, _) = Project::troubled_run(&[]);
    let attempt = ["Write the notes", "reply: {", "output: {", VALIDATOR_ERROR];
    let parts = [
        &["inputs", "prompt: Write the notes", "attempt 1 failed (validation) sonnet"][..],
        &attempt,
        &["decision: retry", "feedback", "attempt 2 failed"],
        &attempt,
        &["decision: skip_dependents"],
    ];
    let told = show(&project, &["last", "draft", "--verbose"]);
    assert_in_order(&told, &parts.concat());
    assert!(told.contains("prompts/prompt.md (absent)") && !told.contains("error:"), "{told}");

    assert_eq!(row(&show(&project, &["each"]), "each[1]"), "each[1] completed 2");
    let parts = ["attempt 1 failed", "output: oops", "attempt 2 passed", "json_obj: passed"];
    assert_in_order(&show(&project, &["each[1]"]), &parts);
    assert_has(show(&project, &["publish"]), "it depends on `draft`");
}

#[test]
fn denials_logs_and_child_tasks_are_shown() {
    let project = Project::with_plan(
        "tasks:
          - id: parent
            skill: probe
            inputs:
              steps:
                - log: looking around
                - read: .env
                - tasks: {tasks: [{id: child, skill: mock-emit, inputs: {output: from below}}]}",
    );
    project.install("probe").write(".env", "KEY=1").run(&[]).exits(0);
    let parts = ["read .env", "parent/child", "log: looking around", "denial:", "--allow"];
    assert_in_order(&show(&project, &["parent"]), &parts);
    assert_has(show(&project, &["parent/child"]), "output: from below");
}

#[test]
fn a_run_can_be_read_while_it_runs_after_a_crash_and_after_a_resume() {
    let project = Project::with_plan(
        "tasks:
          - id: each
            skill: mock-emit
            foreach: [0, 600000, 0]
            execution_mode: inline
            inputs: {sleep_ms: '${item}'}
          - {id: after, skill: mock-emit, inputs: {}, depends_on: [each]}",
    );
    let mut running = project.command(&["run", "plan.yaml"]).spawn().unwrap();
    wait_until("it sleeps", || show_json(&project)["tasks"][0]["attempt_count"] == 2);
    let (table, list) = (show(&project, &[]), show(&project, &["--list"]));
    running.kill().unwrap();
    running.wait().unwrap();
    assert_eq!(row(&table, "each"), "each running 1/3 2");
    assert_eq!(row(&table, "after"), "after pending");
    assert_has(list, " running ");

    let table = show(&project, &[]);
    assert_has(&table, "test crashed");
    assert_eq!(row(&table, "each"), "each stopped 1/3 2");
    assert_has(row(&table, "next:"), "planbox resume");
    assert_has(show(&project, &["each[1]"]), "attempt 1 unfinished");
    assert_has(show(&project, &["--list"]), " crashed ");
    project.planbox(&["show", "--html", "run.html"]).exits(0);

    project.write("plan.yaml", project.read("plan.yaml").replace("600000", "1"));
    project.planbox(&["resume"]).exits(0);
    assert_eq!(row(&show(&project, &[]), "each"), "each completed 3/3 3");
}

#[test]
fn a_paused_run_shows_its_question_and_how_to_answer() {
    let project =
        Project::with_plan("tasks: [{id: where, skill: ask, inputs: {question: Where?}}]");
    let id = project.run(&[]).exits(3).result()["questions"][0]["id"].take();
    let answer = format!("--answer {}=TEXT", id.as_str().unwrap());
    assert_in_order(&show(&project, &[]), &["test paused", "where  waiting", "Where?", &answer]);
}

#[test]
fn aborted_and_refused_runs_say_why_and_are_listed_newest_first() {
    let project = Project::with_plan(
        "tasks:
          - {id: a, skill: mock-emit, inputs: {output: x}, expected_output_schema: json_obj, on_fail: abort_plan}
          - {id: b, skill: mock-emit, inputs: {}, depends_on: [a]}",
    );
    assert_has(show(&project, &["--list"]), "There is no run");
    let aborted = project.run(&[]).exits(2).workspace();
    assert_in_order(&show(&project, &[]), &["test aborted", "a     failed", "b     skipped"]);

    let refused = project
        .plan("tasks: [{id: a, skill: mock-emti, inputs: {}}]")
        .run(&[])
        .exits(2)
        .workspace();
    assert_in_order(&show(&project, &[]), &["test aborted", "mock-emti", "mend the plan"]);
    let listed = project.planbox(&["show", "--list", "--json"]).exits(0).result();
    assert_eq!(
        [&listed[0]["workspace"], &listed[1]["workspace"]],
        [&json!(refused), &json!(aborted)]
    );
}

#[test]
fn an_output_that_the_audit_found_gone_is_a_failure() {
    let project = Project::with_plan(
        "tasks:
          - {id: a, skill: mock-emit, inputs: {}}
          - {id: wait, skill: ask, depends_on: [a], inputs: {question: Go on?}}",
    );
    let mut terminal = Terminal::start(&project, &["run", "plan.yaml", "--workspace", "out"]);
    terminal.wait_for("Go on?");
    project.write("out/artefacts/a.txt", "");
    terminal.press("yes\n");
    terminal.finish().exits(1);
    let table = show(&project, &["out"]);
    assert_has(&table, "test failed 1 of 2 tasks completed");
    assert_in_order(&row(&table, "a"), &["a failed", "empty"]);
}

#[test]
fn a_long_table_puts_failures_first_and_says_what_it_left_out() {
    let project = Project::fanning_out(60);
    project.run(&[]).exits(1);
    let parts = ["54 of 60 completed", "each[57]  failed", "each[0] ", "and 10 more", "'each[7]'"];
    assert_in_order(&show(&project, &["each"]), &parts);
    assert_eq!(show(&project, &["each", "-v"]).matches("\neach[").count(), 60);
}

#[test]
fn wrong_names_and_damage_get_advice() {
    let project = Project::with_plan("tasks: [{id: review, skill: mock-emit, inputs: {}}]");
    let refused = |args: &[&str], advice| project.planbox(args).exits(2).says(advice);
    refused(&["show"], "there is no run");
    let journal = project.run(&[]).exits(0).workspace().join("journal.jsonl");
    refused(&["show", "last", "reveiw"], "did you mean `review`?");
    refused(&["show", "reveiw"], "did you mean `review`?");
    refused(&["show", "review[3]"], "ask for `review`");
    refused(&["show", "."], "name a run's workspace, or `last`");

    let whole = project.read(&journal);
    project.write(&journal, &whole[..whole.len() - 9]);
    assert_has(show(&project, &[]), "test crashed 1 of 1 task completed");
    project.write(&journal, whole[..whole.len() - 9].replace("\"attempt\"", "\"attemPt\""));
    refused(&["show"], "cannot read line 3");
    assert_has(show(&project, &["--list"]), " damaged ");
}

#[test]
fn control_characters_are_written_out() {
    let (project, _) = Project::run_that_says(CONTROLS, &[]);
    for args in [&[][..], &["say"], &["say", "--json"], &["--json"], &["--list", "--json"]] {
        let shown = show(&project, args);
        assert_plain(&shown);
        assert_has(shown, "]0;title");
    }
}

#[test]
fn the_table_fits_a_narrow_terminal() {
    let (project, _) = Project::troubled_run(&[]);
    let mut terminal = Terminal::xterm(&project, &["show"], 60, 24);
    let picture = terminal.wait_for("next:").picture();
    terminal.finish().exits(0);
    let rows: Vec<_> = picture.lines().skip_while(|line| !line.starts_with("draft")).collect();
    assert!(rows[0].ends_with('…') && rows[1].starts_with("publish"), "{picture}");
    Terminal::xterm(&project, &["show", "each"], 1, 1).finish().exits(0);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (project, _) = Project::troubled_run(&[]);
    for args in [&["show"][..], &["show", "draft", "--json"], &["graph", "plan.yaml"]] {
        let (_, closed) = std::io::pipe().unwrap();
        project.wait(project.command(args).stdout(closed).spawn().unwrap()).exits(0);
    }
}
