//! The public API, in this process.

use std::fs;
use std::path::Path;

use planbox::{Event, Question, Run, Runner, Status, TaskStatus};
use serde_json::json;

use crate::support::{Project, assert_has};

const ASKING: &str = "
    inputs: {name: null}
    tasks:
      - {id: word, skill: ask, inputs: {question: Which?, choices: [Hello, Goodbye]}}
      - {id: greet, skill: mock-emit, inputs: {output: '${word}, ${inputs.name}'}}";

/// Keeps the run from this process's variables and the user's folders.
fn apart(project: &Project, runner: Runner) -> Runner {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/planbox");
    _ = std::os::unix::fs::symlink(cache, project.home.join("cache"));
    runner.environment([("LANG", "C")]).home(&project.home)
}

fn runner(project: &Project) -> Runner {
    apart(project, Runner::file(project.root.join("plan.yaml")))
}

fn asking() -> (Project, Run, Question) {
    let project = Project::with_plan(ASKING);
    let mut run = (runner(&project).input("name", "you").interactive(true))
        .workspace(project.root.join("run"))
        .start()
        .unwrap();
    let question =
        run.find_map(|event| if let Event::Question(it) = event { Some(it) } else { None });
    (project, run, question.unwrap())
}

#[test]
fn a_run_streams_its_events_in_order_and_gives_its_failures() {
    let project = Project::with_plan(
        "tasks:
           - {id: a, skill: mock-emit, inputs: {output: no}, expected_output_schema: json_obj}",
    );
    let mut run = runner(&project).start().unwrap();
    let events = run.by_ref().filter_map(|event| match event {
        Event::Started { plan, tasks, .. } => Some(format!("{plan} {tasks}")),
        Event::AttemptStarted { instance, attempt, .. } => Some(format!("{instance} {attempt}")),
        Event::AttemptEnded { retrying, .. } => Some(format!("retrying {retrying}")),
        Event::TaskEnded { task, status, .. } => Some(format!("{task} {status:?}")),
        _ => None,
    });
    let expected = ["test 1", "a 1", "retrying true", "a 2", "retrying false", "a Failed"];
    assert_eq!(events.collect::<Vec<_>>(), expected);

    let outcome = run.wait().unwrap();
    assert_eq!((outcome.status, outcome.output), (Status::Partial, None));
    let [failure] = outcome.failures.try_into().unwrap();
    assert_eq!((failure.task.as_str(), failure.status), ("a", TaskStatus::Failed));
    assert_has(fs::read_to_string(outcome.report_path).unwrap(), "status: partial");
}

#[test]
fn an_answer_that_fits_reaches_the_waiting_instance() {
    let (_project, mut run, question) = asking();
    let handle = run.handle();
    assert_has(handle.answer(&question.id, "Hi").unwrap_err(), "use one of `Hello`, `Goodbye`");
    handle.answer(&question.id, "hello").unwrap();
    assert_has(handle.answer(&question.id, "hello").unwrap_err(), "no open question");

    assert!(run.any(|event| matches!(event, Event::TaskEnded { task, .. } if task == "greet")));
    assert_eq!(run.wait().unwrap().output, Some(json!("Hello, you")));
}

#[test]
fn an_unanswered_question_pauses_the_run_for_a_resume() {
    let (project, run, question) = asking();
    let paused = run.wait().unwrap();
    assert_eq!((paused.status, &paused.questions), (Status::Paused, &vec![question.clone()]));

    let resume = apart(&project, Runner::resume(paused.workspace)).answer(question.id, "Goodbye");
    assert_eq!(resume.run().unwrap().output, Some(json!("Goodbye, you")));
}

#[test]
fn dropping_a_run_cancels_it_and_frees_its_workspace() {
    let (project, run, question) = asking();
    drop(run);
    assert_has(project.read("run/report.yaml"), "reason: interrupted");
    let answer = format!("{}=Hello", question.id);
    project.planbox(&["resume", "run", "--answer", &answer]).exits(0);
}

#[test]
fn the_cancel_command_stops_the_run_and_not_the_program_around_it() {
    let (project, run, _) = asking();
    assert_has(project.planbox(&["cancel", "run"]).exits(0).stdout, "Stopped");
    assert_eq!(run.wait().unwrap().reason.as_deref(), Some("interrupted"));
}

#[test]
fn a_missing_grant_refuses_the_plan_and_is_never_asked_for() {
    let project = Project::new();
    let plan = "{name: a, version: 1, project_root: /, tasks:
                  [{id: a, skill: write-file, inputs: {path: made, content: x}}]}";
    let runner = apart(&project, Runner::text(plan)).project_root(&project.root).interactive(true);
    let mut run = runner.clone().start().unwrap();
    let Some(Event::Problem(problem)) = run.next() else { panic!("no problem came first") };
    assert_eq!((problem.is_error, problem.code.as_str()), (true, "missing_grant"));
    assert_eq!(run.wait().unwrap().status, Status::Aborted);

    assert_eq!(runner.allow("write:made").run().unwrap().status, Status::Completed);
    assert_eq!(project.read("made"), "x");
}

#[test]
fn bad_settings_are_errors_that_name_the_fix() {
    let project = Project::new();
    for (runner, fix) in [
        (runner(&project), "check the path"),
        (runner(&project).allow("wirte:a"), "cannot allow `wirte:a`"),
        (runner(&project).budget_usd(f64::NAN), "such as 2.5"),
        (runner(&project).answer("q", "a"), "`Runner::resume`"),
        (apart(&project, Runner::resume(&project.root)), "name a run's workspace"),
    ] {
        assert_has(runner.run().unwrap_err(), fix);
    }
}
