use planbox_sdk::{Outcome, Result, Skill, export_skill, files, json};

#[derive(serde::Deserialize)]
struct Input {
    path: String,
}

struct Plugin;

impl Skill for Plugin {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        match files::read_text(&input.path)?.split_whitespace().count() {
            0 => Ok(Outcome::blocked(format!("{} has no words", input.path))),
            words => Outcome::json(&json!({ "words": words })),
        }
    }
}

export_skill!(Plugin);
