//! A run with a little of everything, for the tests that look at one.

use super::model_server::{ModelServer, Protocol, Reply};
use super::{Project, Ran};

/// Would clear a terminal, set its title, and turn the rest of a line around.
pub const CONTROLS: &str = "\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}1m\u{202e}";

/// `draft` never gives JSON, so `publish` is skipped. One instance of `each` needs a retry.
const PLAN: &str = r#"
    defaults: {execution_mode: subagents}
    tasks:
      - {id: list, skill: mock-emit, inputs: {output: [['{}'], [oops, '{}'], ['{}']]}}
      - id: each
        skill: mock-emit
        foreach: ${list}
        parallel_group: all
        inputs: {attempts: "${item}"}
        expected_output_schema: json_obj
      - id: draft
        skill: prompt
        depends_on: [each]
        inputs: {prompt: Write the notes}
        expected_output_schema: json_schema
        schema_context: {schema: {type: object, required: [title]}}
      - {id: publish, skill: mock-emit, inputs: {output: "${draft}"}}
"#;
pub const VALIDATOR_ERROR: &str = "missing properties 'title'";

impl Project {
    /// A model that costs a cent a call, and gives `reply` each time.
    pub fn with_priced_model(self, reply: &str) -> (Self, ModelServer) {
        let server = ModelServer::replying([Reply::text(reply).tokens(1000, 200)]);
        let tier = server.tier("sonnet", Protocol::Chat);
        (self.with_tiers(&format!("{tier}usd_per_mtok = {{input = 5, output = 25}}\n")), server)
    }

    pub fn troubled_run(args: &[&str]) -> (Self, Ran) {
        let (project, _server) = Self::with_plan(PLAN).with_priced_model(r#"{"body": "notes"}"#);
        let ran = project.run(args).exits(1);
        (project, ran)
    }

    /// A failed run with `text` in its name, and in an input, a log, a reply and an error of `say`.
    pub fn run_that_says(text: &str, args: &[&str]) -> (Self, Ran) {
        let (project, _server) = Self::new().with_priced_model(text);
        let steps = serde_json::json!([{"log": text}, {"agent": text}, {"panic": text}]);
        let plan = serde_json::json!({
            "name": text, "version": 1, "project_root": ".",
            "tasks": [{"id": "say", "skill": "probe", "inputs": {"steps": steps}}],
        });
        project.install("probe").write("plan.yaml", serde_yaml::to_string(&plan).unwrap());
        let ran = project.run(args).exits(1);
        (project, ran)
    }

    /// A plan whose task `each` has this many instances, of which every tenth is rejected.
    pub fn fanning_out(instances: usize) -> Self {
        let item = |index| if index % 10 == 7 { "no" } else { "{}" };
        let items: Vec<_> = (0..instances).map(item).collect();
        Self::with_plan(&format!(
            "tasks: [{{id: each, skill: mock-emit, foreach: {items:?}, execution_mode: subagents, \
             parallel_group: all, inputs: {{output: '${{item}}'}}, expected_output_schema: json_obj}}]"
        ))
    }
}

#[track_caller]
pub fn assert_plain(text: &str) {
    let is_acted_on = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!text.contains(is_acted_on), "{text:?}");
}
