use planbox_sdk::{Helper, Result, export_helper};

struct Plugin;

impl Helper for Plugin {
    type Value = Vec<String>;
    type Argument = Option<String>;
    type Output = String;

    fn apply(texts: Vec<String>, separator: Option<String>) -> Result<String> {
        Ok(texts.join(separator.as_deref().unwrap_or(", ")))
    }
}

export_helper!(Plugin);
