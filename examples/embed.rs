//! Runs a plan from Rust, follows its events and answers its question.

use planbox::{Event, Runner, Status};

const PLAN: &str = "
name: embedded
version: 1
project_root: .
inputs: {name: null}
tasks:
  - id: word
    skill: ask
    inputs: {question: Which greeting?, choices: [Hello, Goodbye]}
  - id: greet
    skill: mock-emit
    inputs: {output: '${word}, ${inputs.name}!'}
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut run = Runner::text(PLAN).input("name", "world").interactive(true).start()?;
    let handle = run.handle();
    for event in &mut run {
        match event {
            Event::Problem(problem) => eprintln!("{problem}"),
            Event::Question(question) => handle.answer(&question.id, "Hello")?,
            Event::TaskEnded { task, status, .. } => eprintln!("{task}: {status:?}"),
            _ => {}
        }
    }

    let outcome = run.wait()?;
    match (outcome.status, outcome.output) {
        (Status::Completed, Some(output)) => println!("{output}"),
        (status, _) => Err(format!("{status:?}; see {}", outcome.report_path.display()))?,
    }
    Ok(())
}
