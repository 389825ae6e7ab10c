//! What a run shows while it goes, on a terminal and without one.

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::troubled::{CONTROLS, VALIDATOR_ERROR, assert_plain};
use crate::support::{Project, Terminal, assert_has, wait_until};

const RUN: [&str; 2] = ["run", "plan.yaml"];
const SLEEPER: &str = "tasks: [{id: each, skill: mock-emit, foreach: [0, 600000], \
                       execution_mode: subagents, inputs: {sleep_ms: '${item}'}}]";

fn events(project: &Project) -> Vec<Value> {
    let file = std::fs::read_to_string(project.root.join("events.jsonl")).unwrap_or_default();
    let lines = file.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn has_event(project: &Project, kind: &str, instance: &str) -> bool {
    events(project).iter().any(|event| event["event"] == kind && event["instance"] == instance)
}

#[test]
fn the_gate_a_grant_and_a_question_are_answered_while_other_tasks_run() {
    let project = Project::with_plan(
        r#"
        tasks:
          - {id: slow, skill: command, execution_mode: subagents, inputs: {argv: [sh, -c, "until test -e go; do sleep 0.02; done"]}}
          - {id: list, skill: command, inputs: {argv: [sh, -c, "until test -e list; do sleep 0.02; done; seq 2"], format: lines}}
          - {id: each, skill: mock-emit, foreach: "${list}", inputs: {output: "${item}"}}
          - {id: where, skill: ask, depends_on: [each], inputs: {question: Deploy where?, choices: [staging, production]}}
        "#,
    );
    let args = [&RUN[..], &["--events", "events.jsonl"]].concat();
    let mut terminal = Terminal::xterm(&project, &args, 200, 50);
    terminal.answer("needs run:sh", "yes").wait_for("until test -e go");
    project.write("list", "");
    terminal.wait_for("going on meanwhile: slow").answer("`each` fans out", "sub");
    terminal.wait_for("going on meanwhile: slow").wait_for("Deploy where?").wait_for("> ");

    // A task that ends now must not write into the prompt.
    project.write("go", "");
    wait_until("`slow` ends", || has_event(&project, "instance_ended", "slow"));
    let picture = terminal.press("prod\n").wait_for("reporting_errors").picture();
    terminal.finish().exits(0);

    assert_has(&picture, "(yes | no) > yes\nrunning test: 4 tasks\ncompleted list");
    assert_has(
        &picture,
        "where asks: Deploy where?\n(staging | production) > prod\ncompleted slow",
    );
    assert!(!picture.contains("attempt 1"), "the live view was left behind:\n{picture}");
    let run = events(&project).into_iter().find(|event| event["event"] == "started").unwrap();
    let artefact =
        |name| project.read(format!("{}/artefacts/{name}", run["workspace"].as_str().unwrap()));
    assert_eq!([artefact("where.txt"), artefact("each/1.txt")], ["production", "2"]);
}

#[test]
fn the_live_view_shows_each_running_instance_and_is_gone_at_the_end() {
    let server = ModelServer::start(|request| match request.prompt.as_str() {
        prompt if prompt.contains("Item 0") => Reply::text("{}").tokens(1000, 0),
        prompt if prompt.contains("JSON") && prompt.contains("attempt") => Reply::hang(),
        _ => Reply::text("no").tokens(2000, 0),
    });
    let tier = server.tier("sonnet", Protocol::Chat) + "usd_per_mtok = {input = 10, output = 10}";
    let project = Project::with_plan(
        "tasks:
          - {id: nap, skill: mock-emit, inputs: {sleep_ms: 600000}}
          - id: ask
            skill: prompt
            foreach: [0, 1]
            execution_mode: subagents
            inputs: {prompt: 'Item ${item}'}
            expected_output_schema: json_obj",
    )
    .with_tiers(&tier);
    let mut terminal = Terminal::xterm(&project, &RUN, 100, 30);
    let mut frame = || steady(&terminal.wait_for("0 of 2 tasks").picture());
    wait_until("the retry waits", || {
        let frame = frame();
        frame.contains("░ ask 1/2 $0.0300\n")
            && frame.contains("nap attempt 1\n")
            && frame.contains("ask[1] sonnet attempt 2 $0.0200 waiting for sonnet\n")
    });
    let picture = terminal.press("\x03").wait_for("reporting_errors").picture();
    terminal.finish().exits(130);
    assert_has(&picture, "plan paused: 0 of 2 tasks completed, 3000 tokens, $0.0300");
    assert!(!picture.contains(['░', '█']) && !picture.contains("nap"), "{picture}");
}

/// With single spaces, and without the seconds.
fn steady(picture: &str) -> String {
    let is_time = |word: &&str| word.strip_suffix('s').is_some_and(|it| it.parse::<u32>().is_ok());
    let line = |line: &str| {
        line.split_whitespace().filter(|it| !is_time(it)).collect::<Vec<_>>().join(" ")
    };
    picture.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_tiny_terminal_does_no_harm() {
    for (columns, rows) in [(1, 1), (2, 3), (12, 2)] {
        let project = Project::with_plan(&SLEEPER.replace("600000", "250"));
        Terminal::xterm(&project, &RUN, columns, rows).finish().exits(0);
    }
}

#[test]
fn no_color_keeps_the_live_view_and_drops_its_colours() {
    let mut project = Project::with_plan(SLEEPER);
    project.set_variable("NO_COLOR", "1");
    let mut terminal = Terminal::xterm(&project, &RUN, 80, 24);
    terminal.wait_for("each  1/2").press("\x03");
    let shown = terminal.finish().exits(130).stderr;
    let mut commands =
        shown.split("\x1b[").skip(1).map(|it| it.chars().find(char::is_ascii_alphabetic));
    assert!(!commands.any(|command| command == Some('m')), "{shown:?}");
}

#[test]
fn the_summary_says_what_failed_what_it_cost_and_what_to_type() {
    let (project, ran) = Project::troubled_run(&[]);
    let workspace = ran.workspace();
    let run = workspace.strip_prefix(&project.root).unwrap().display();
    let (progress, summary) = ran.stderr.split_once("plan partial: ").unwrap();
    for line in ["fan-out each: 3 instances", "retrying each[1] after attempt 1", "skipped publish"]
    {
        assert_has(progress, line);
    }
    assert_has(summary, "2 of 4 tasks completed, 2400 tokens, $0.0200");
    assert_has(summary, VALIDATOR_ERROR);
    assert_has(summary, &format!("next: planbox show {run} draft\nthen: planbox resume {run}\n"));
    assert_plain(&ran.stderr);
}

#[test]
fn a_large_fan_out_gives_a_short_log_unless_all_is_asked_for() {
    let project = Project::fanning_out(200);
    let ran = project.run(&[]).exits(1).says("progress each: 100 of 200").says("lines left out");
    assert!(ran.stderr.lines().count() < 35, "{}", ran.stderr);

    let ran = project.run(&["--verbose"]).exits(1).says("started each[197]: attempt 2");
    assert_eq!(ran.stderr.matches("\ncompleted each[").count(), 180);
    assert_eq!(ran.stderr.matches("\nfailed each[").count(), 20);
}

#[test]
fn quiet_speaks_only_of_trouble() {
    let ran = Project::fanning_out(3).run(&["--quiet"]).exits(0);
    assert_eq!((ran.stderr.as_str(), &ran.result()["status"]), ("", &json!("completed")));
    let (_, ran) = Project::troubled_run(&["-q"]);
    assert!(ran.says(VALIDATOR_ERROR).stderr.starts_with("plan partial:"));
}

#[test]
fn events_are_json_lines_and_a_resume_adds_to_them() {
    let project = Project::with_plan("tasks: [{id: a, skill: ask, inputs: {question: Who?}}]");
    let id =
        project.run(&["--events", "events.jsonl"]).exits(3).result()["questions"][0]["id"].take();
    let answer = format!("{}=me", id.as_str().unwrap());
    project.planbox(&["resume", "--answer", &answer, "--events", "events.jsonl"]).exits(0);

    let events = events(&project);
    let told = |event: &Value| {
        event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        [&event["event"], &event["status"]].map(|it| it.as_str().unwrap_or_default()).join(" ")
    };
    let expected = "started , attempt_started , task_ended pending, ended paused, notice , started , \
                    attempt_started , attempt_ended , instance_ended completed, \
                    task_ended completed, ended completed";
    assert_eq!(events.iter().map(told).collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn events_tell_of_costs_and_of_a_refusal() {
    let (project, _) = Project::troubled_run(&["--events", "events.jsonl"]);
    let all = events(&project);
    let spent = all.iter().find(|event| event["event"] == "spent").unwrap();
    assert_eq!([&spent["instance"], &spent["tier"]], ["draft", "sonnet"]);
    assert_eq!(
        [&spent["usage"]["cost_usd"], &all[all.len() - 1]["usage"]["cost_usd"]],
        [0.01, 0.02]
    );

    let project = Project::with_plan("tasks: [{id: a, skill: nope, inputs: {}}]");
    project.run(&["--events", "events.jsonl"]).exits(2);
    let all = events(&project);
    assert_eq!([&all[0]["code"], &all[1]["status"]], ["unknown_skill", "aborted"]);
}

#[test]
fn events_go_into_no_other_file_and_a_fault_there_stops_no_run() {
    let project = Project::fanning_out(1);
    let plan = project.read("plan.yaml");
    project.run(&["--events", "plan.yaml"]).exits(2).says("name another file");
    project.run(&["--events", "no/events"]).exits(2).says("a file that you can write to");
    assert_eq!(project.read("plan.yaml"), plan);
    #[cfg(target_os = "linux")]
    project.run(&["--events", "/dev/full"]).exits(0).says("no further events");
}

#[test]
fn control_characters_are_written_out() {
    let (project, ran) = Project::run_that_says(CONTROLS, &["-v", "--events", "events.jsonl"]);
    assert_plain(&ran.says(r"activity say: \u{1b}[2J").stderr);
    assert_plain(&project.read("events.jsonl"));
    assert!(events(&project).iter().any(|event| event["text"] == CONTROLS));
}

#[test]
fn closed_pipes_do_not_stop_a_run() {
    let (project, (_, closed)) = (Project::fanning_out(3), std::io::pipe().unwrap());
    let mut command = project.command(&["run", "plan.yaml", "--verbose", "--workspace", "out"]);
    command.stdout(closed.try_clone().unwrap()).stderr(closed);
    project.wait(command.spawn().unwrap()).exits(0);
    assert_has(project.read("out/report.yaml"), "status: completed");
}
