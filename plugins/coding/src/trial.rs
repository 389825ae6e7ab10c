//! Whether the tests work in a copy of the project, found out before any model is paid.

use planbox_sdk::{Error, Result, human};

use crate::git::{self, Place, State};
use crate::test_command::{TestCommand, TestRun};
use crate::wording;

const FIX: &str = "Under [isolation] in planbox.toml, set `setup` to a command that prepares a \
                   copy, or name in `carry` the ignored paths to bring along. An editable install \
                   needs `setup`, since it names the project's own path.";

/// Fails if the tests do worse in a copy than in the project. They may well fail in both, as they
/// do before a project's first test is written.
pub fn run(command: &TestCommand, start: &str) -> Result<()> {
    let in_copy = match command.run_at("HEAD") {
        Ok(run) if run.passed() => return Ok(()),
        in_copy => in_copy,
    };
    // A task that is started afresh may have committed a red test.
    if !git::commits_since(start)?.is_empty() && command.run_at(start).is_ok_and(|it| it.passed()) {
        return Ok(());
    }
    if git::place()? == Place::OwnPath {
        return without_the_project(command, in_copy);
    }
    // This comes first because it also fails if no copy can be made.
    let ignored = git::ignored_outside_copies()?;
    match (in_copy, command.run()) {
        (Ok(there), Ok(here)) if there.exit_code == here.exit_code => Ok(()),
        (Ok(_), Err(_)) => Ok(()),
        (Err(error), Err(_)) if is_still_to_be_written(command, &error)? => Ok(()),
        (Err(error), Err(_)) => Err(error),
        (in_copy, Ok(here)) => Err(Error::invalid(format!(
            "the tests do worse in a copy of the project, where they must go from red to green.\n\
             In the project: {}\nIn the copy: {}\n{}",
            here.ending,
            evidence(in_copy),
            advice(&ignored, &State::now()?.uncommitted)
        ))),
    }
}

/// For a task that runs the tests only where it works. Only a copy can lack something there.
pub fn run_in_place(command: &TestCommand) -> Result<()> {
    if git::place()? != Place::OwnPath {
        return Ok(());
    }
    match command.run() {
        Ok(run) if run.passed() => Ok(()),
        in_copy => without_the_project(command, in_copy),
    }
}

/// The project is out of reach, so only the user can say whether the tests fail there too.
fn without_the_project(command: &TestCommand, in_copy: Result<TestRun>) -> Result<()> {
    let may_be_expected = match &in_copy {
        Ok(_) => true,
        Err(error) => is_still_to_be_written(command, error)?,
    };
    let problem = format!(
        "the tests fail in this task's copy of the project, which has only the ignored files that \
         `carry` and `setup` give it.\nIn the copy: {}\n{FIX}",
        evidence(in_copy)
    );
    let question = format!(
        "Before any work, {problem}\nContinue, because they fail in the project too? Or halt?"
    );
    if may_be_expected && human::choose(&question, &["continue", "halt"])? == "continue" {
        return Ok(());
    }
    Err(Error::invalid(problem))
}

/// Whether the program is a missing script, such as `./test.sh`, that a task could commit.
fn is_still_to_be_written(command: &TestCommand, error: &Error) -> Result<bool> {
    let program = command.program();
    let is_in_project = program.contains('/') && !program.starts_with('/');
    Ok(error.is_not_found() && is_in_project && !git::is_ignored(program)?)
}

fn evidence(run: Result<TestRun>) -> String {
    run.map_or_else(|error| error.message, |run| run.evidence)
}

fn advice(ignored: &[String], uncommitted: &[String]) -> String {
    let lacks = match ignored {
        [] => "The copy has the project's ignored paths, but it may lie elsewhere.".to_owned(),
        _ => format!("The copy lacks these ignored paths: {}", wording::names(ignored)),
    };
    let mut advice = format!("{lacks}\n{FIX}");
    if !uncommitted.is_empty() {
        advice += &format!(
            "\nThe copy also lacks your uncommitted changes; commit those that the tests need: {}",
            wording::names(uncommitted)
        );
    }
    advice
}
