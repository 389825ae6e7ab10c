//! Projects that put a prompt to the tier `sonnet`.

use super::model_server::{KEY, KEY_VARIABLE, ModelServer, Protocol};
use super::{Project, Ran, assert_has};

impl Project {
    /// A plan whose task `ask` is one prompt.
    pub fn prompting() -> Self {
        let mut project =
            Self::with_plan("tasks: [{id: ask, skill: prompt, inputs: {prompt: Say hello}}]");
        project.set_variable(KEY_VARIABLE, KEY);
        project
    }

    /// A plan whose task `ask` is this many prompts, which may run in parallel.
    pub fn prompting_times(count: usize) -> Self {
        let (project, items) = (Self::prompting(), Vec::from_iter(0..count));
        project.plan(&format!(
            "tasks:
              - id: ask
                skill: prompt
                foreach: {items:?}
                execution_mode: subagents
                parallel_group: all
                inputs: {{prompt: 'Item ${{item}}'}}"
        ));
        project
    }

    /// Grants `agent`, and sets up these tiers.
    pub fn with_tiers(self, tables: &str) -> Self {
        self.configure_tiers(tables);
        self
    }

    /// Grants `agent`, and points the tiers `sonnet` (the default) and `opus` at `server`.
    pub fn use_model(&self, server: &ModelServer) -> &Self {
        self.configure_tiers(&["sonnet", "opus"].map(|it| server.tier(it, Protocol::Chat)).concat())
    }

    fn configure_tiers(&self, tables: &str) -> &Self {
        self.configure(&format!("allow = ['agent']\n{tables}"))
    }
}

impl Ran {
    /// Asserts that the first attempt of `ask` failed with `error`, and the second said `hello`.
    #[track_caller]
    pub fn recovers_from(self, error: &str) -> Self {
        let ran = self.exits(0);
        assert_has(&ran.task("ask")["attempts"][0]["errors"][0], error);
        assert_eq!(ran.read("artefacts/ask.txt").trim_end(), "hello");
        ran
    }
}
