//! See plugin.toml.

use std::hint::black_box;
use std::time::Duration;

use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::model::{Conversation, ToolResult, ToolSpec};
use planbox_sdk::process::Command;
use planbox_sdk::*;

#[derive(serde::Deserialize)]
struct Order {
    act: String,
    #[serde(default)]
    on: String,
}

fn act(act: &str, on: &str) -> Result<Value> {
    let entries = |found: Vec<files::Entry>| {
        found.into_iter().map(|entry| json!([entry.path, entry.is_dir])).collect()
    };
    let plan = json!({ "tasks": [{ "id": "a", "inputs": tasks::literal(json!({ "text": on })) }] });
    Ok(match act {
        "attempt" => json!([
            context::name(),
            context::task_id(),
            context::attempt(),
            context::tier(),
            context::feedback(),
            context::inputs::<Value>()?,
            context::expected_schemas()?,
        ]),
        "folders" => json!([
            context::project_root(),
            context::scratch().starts_with(&context::workspace()),
            context::home().is_some(),
        ]),
        "env" => context::env(on).into(),
        "note" => {
            context::log(on);
            context::concern(on);
            context::sleep(Duration::from_millis(1));
            Value::Null
        }
        "read" => files::read_text(on)?.into(),
        "write" => files::write(on, "é")?.into(),
        "remove" => files::remove(on)?.into(),
        "stat" => files::stat(on)?.map(|found| json!([found.is_dir, found.size])).into(),
        "list" => entries(files::list_dir(on)?),
        "glob" => entries(files::glob(on)?),
        "search" => {
            let paths = files::find(&files::Globs(vec!["**/*.txt".into()]), &json!({ "exclude": ["b"] }))?;
            let line = files::search(on, &json!({ "ignore_case": true }))?.lines.remove(0);
            json!([paths, line.path, line.number, line.text])
        }
        "run" => {
            let command = Command::new([on, "status"]).cwd(".").stdin("in").env("A", "b");
            let finished = command.timeout_s(1.5).run()?;
            json!([finished.exit_code, finished.stdout_text(), finished.truncated])
        }
        "run_at" => {
            let finished = Command::new(["git", "status"]).stdin("in").run_at(on)?;
            json!([finished.exit_code, finished.stdout_text()])
        }
        "history" => json!([context::is_recheck(), context::is_new(on)]),
        "fetch" => {
            let response = http::fetch("PUT", on, &[("a".into(), "b".into())], b"sent")?;
            json!([response.status, response.headers, String::from_utf8(response.body)?])
        }
        "agent" => {
            let agent = Agent::default().tier("opus").tools(&[Tool::Read]).max_turns(2);
            let reply = agent.max_context_tokens(900).run(on)?;
            json!([reply.text, reply.usage.output_tokens])
        }
        "describe" => agent::describe(on)?.backend.into(),
        "converse" => {
            let input_schema = json!({ "type": "object" });
            let tool = ToolSpec { name: "look".into(), description: "Looks.".into(), input_schema };
            let mut conversation = Conversation::new("opus", "Be brief.", &[tool])?;
            let id = conversation.say(on)?.tool_calls.remove(0).id;
            let result = ToolResult { id, content: "seen".into(), is_error: false };
            conversation.answer(&[result])?.text.into()
        }
        "ask" => json!([human::ask(on)?, human::choose(on, &["a", "b"])?, human::approve(on)?]),
        "tasks" => {
            json!([tasks::check(&plan)?, tasks::run(&plan)?.status, tasks::plugins()?[0].name])
        }
        "spin" => loop {
            black_box(());
        },
        "hoard" => loop {
            black_box(Vec::<u8>::with_capacity(1 << 20).leak().as_ptr());
        },
        "flood" => "x".repeat(2 << 20).into(),
        "chatter" => (0..200).for_each(|_| context::log("x".repeat(99))).into(),
        _ => panic!("no act {act}"),
    })
}

fn perform(order: &Order) -> Result<Outcome> {
    match order.act.as_str() {
        "say" => Ok(Outcome::text(&order.on)),
        "block" => Ok(Outcome::blocked(&order.on)),
        "fail" => Err(Error::failed(&order.on)),
        other => Outcome::json(&match act(other, &order.on) {
            Ok(value) => json!({ "got": value }),
            Err(error) => json!({ "code": error.code }),
        }),
    }
}

struct Tour;

impl Skill for Tour {
    type Input = Order;

    fn run(order: Order) -> Result<Outcome> {
        perform(&order)
    }
}

impl Bundle for Tour {
    fn run_bundle(key: &str, items: Vec<BundleItem<Order>>) -> Result<Vec<Result<Outcome>>> {
        let item = |item: &BundleItem<Order>| match item.inputs.act.as_str() {
            "item" => Outcome::json(&json!([key, item.task_id, item.attempt, item.feedback])),
            _ => perform(&item.inputs),
        };
        Ok(items.iter().map(item).collect())
    }
}

impl Validator for Tour {
    type Config = Value;

    fn check(output: &str, config: Value) -> Result<Verdict> {
        Ok(match output {
            _ if config["baseline"] != Self::capture(Value::Null)? => Verdict::fail("changed"),
            "pass" => Verdict::pass(),
            "tidy" => Verdict::Pass { text: Some("tidied".into()), parsed: Some(json!([1])) },
            "block" => Verdict::Blocked("told to".into()),
            _ => Verdict::Fail(vec!["one".into(), "two".into()]),
        })
    }
}

impl Baseline for Tour {
    type State = Value;

    fn capture(_: Value) -> Result<Value> {
        Ok(files::stat("notes.txt")?.map(|found| found.size).into())
    }
}

impl Policy for Tour {
    type Config = Value;

    fn decide(failure: Failure, config: Value) -> Result<Decision> {
        let Failure { source, errors, retries_used, retries_allowed, output, denials, .. } =
            failure;
        let denials = Vec::from_iter(denials.iter().map(|it| (&it.message, &it.grant)));
        let seen = json!([source, errors, retries_used, retries_allowed, output, denials]);
        Ok(match config["decision"].as_str() {
            Some("retry") => {
                Decision::Retry(Retry::default().feedback("again").tier("opus").delay_ms(5))
            }
            Some("afresh") => Decision::Retry(Retry::default().fresh()),
            Some("accept") => Decision::Accept("waived".into()),
            Some("abort") => Decision::AbortPlan("hopeless".into()),
            _ => Decision::SkipDependents(seen.to_string()),
        })
    }
}

impl Helper for Tour {
    type Value = Value;
    type Argument = Value;
    type Output = [Value; 2];

    fn apply(value: Value, argument: Value) -> Result<[Value; 2]> {
        Ok([value, argument])
    }
}

export_skill!(Tour);
export_bundle!(Tour);
export_validator!(Tour);
export_baseline!(Tour);
export_policy!(Tour);
export_helper!(Tour);
