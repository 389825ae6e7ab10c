//! Watching and steering runs: from a browser, a second terminal or a tracing tool.

mod clean;
mod live;
mod page_faults;
mod server;
mod terminal;
mod traces;

use std::process::Child;

use serde_json::Value;

use crate::support::{Project, Ran, wait_until};
use crate::version_2::lab::Lab;

/// `ask` has a question, while `slow` waits for the mark `go`.
const ASKING: &str = "
    name: asking
    tasks:
      - {id: slow, run: meet begun go}
      - {id: ask, skill: ask, inputs: {question: Which colour?}}
      - {id: paint, run: 'mark painted ${ask}'}";

fn name_of(ran: &Ran) -> String {
    ran.workspace().file_name().unwrap().to_str().unwrap().to_owned()
}

fn overview(project: &Project) -> Value {
    serde_json::from_str(&project.planbox(&["show", "--json"]).stdout).unwrap_or_default()
}

/// A run of [`ASKING`] with no terminal, and the id of its open question.
pub fn start_asking() -> (Lab, Child, String) {
    let lab = Lab::new(ASKING);
    let run = lab.start_until("begun");
    wait_until("it asks", || overview(&lab)["questions"][0].is_object());
    let id = overview(&lab)["questions"][0]["id"].as_str().unwrap().to_owned();
    (lab, run, id)
}
