//! The plan and the baton on disk. They are only ever written, so no edit of them has an effect.

use coding_text::scopes::Strategy;
use planbox_sdk::{Result, context, files};

use crate::{artefact, wording};

pub struct Papers {
    /// Before each file's name.
    prefix: String,
    /// Where workers find the document that is being carried out.
    source: Option<String>,
}

impl Papers {
    pub fn claim(source: Option<&str>) -> Result<Self> {
        let prefix = match files::write(&artefact::path("plan.md"), "") {
            // Another task of this run has the plain names.
            Err(error) if error.is_denied() => format!("{}.", context::task_id()),
            written => written.map(|()| String::new())?,
        };
        let mut papers = Self { prefix, source: None };
        if let Some(text) = source {
            let path = papers.path("source.md");
            files::write(&path, text)?;
            papers.source = Some(path);
        }
        Ok(papers)
    }

    pub fn plan_path(&self) -> String {
        self.path("plan.md")
    }

    pub fn baton_path(&self) -> String {
        self.path("baton.xml")
    }

    fn path(&self, name: &str) -> String {
        artefact::path(&format!("{}{name}", self.prefix))
    }

    /// Gives the text that it wrote.
    pub fn write_plan(&self, strategy: &Strategy, decisions: &[String]) -> Result<String> {
        let mut text = format!("# {}\n\nApproach: {}\n", strategy.goal, strategy.approach);
        text.extend(self.source.iter().map(|path| format!("\nSource: {path}\n")));
        if !decisions.is_empty() {
            text += &format!("\n## Decisions\n\n{}\n", wording::bullets(decisions));
        }
        for (scope, number) in strategy.scopes.iter().zip(1..) {
            text += &format!(
                "\n## Scope {number}: {} (about {} tokens)\n\n{}\n\nAcceptance: {}\n",
                scope.slug, scope.tokens, scope.task, scope.acceptance
            );
        }
        files::write(&self.plan_path(), &text)?;
        Ok(text)
    }
}
