use planbox_sdk::{Result, Validator, Verdict, export_validator};

#[derive(serde::Deserialize)]
struct Config {
    marker: Option<String>,
}

struct Plugin;

impl Validator for Plugin {
    type Config = Config;

    fn check(output: &str, config: Config) -> Result<Verdict> {
        let marker = config.marker.as_deref().unwrap_or("TODO");
        let errors = (1..)
            .zip(output.lines())
            .filter(|(_, line)| line.contains(marker))
            .map(|(number, _)| format!("line {number} holds {marker}"));
        Ok(Verdict::from_errors(errors.collect()))
    }
}

export_validator!(Plugin);
