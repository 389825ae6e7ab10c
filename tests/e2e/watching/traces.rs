//! OpenTelemetry spans, decoded with the official definitions.

use std::collections::BTreeMap;
use std::net::TcpListener;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::json;

use crate::support::listener::Listener;
use crate::support::model_server::{ModelServer, Reply};
use crate::support::{Project, Ran, assert_has};
use crate::version_2::lab::Lab;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const PLAN: &str = "
    name: traced
    tasks:
      - {id: study, prompt: Read the SECRET-PROMPT}
      - id: each
        foreach: [a]
        tasks: [{id: check, run: flaky once, retry_on_crash: 1}]";

fn run_with(project: &Project, variables: &[(&str, &str)], args: &[&str]) -> Ran {
    project.wait(project.command(args).envs(variables.iter().copied()).spawn().unwrap())
}

/// An agent that reads one file, and a program that needs a second attempt.
fn traced(variables: &[(&str, &str)]) -> Listener {
    let (lab, collector) = (Lab::new(PLAN), Listener::answering("200 OK", ""));
    let model = ModelServer::replying([
        Reply::call("read", json!({"path": "notes.txt"})).tokens(100, 10).cached(40),
        Reply::text("SECRET-REPLY").tokens(200, 20).model("large-2"),
    ]);
    let tier = model.tier("sonnet", crate::support::model_server::Protocol::Chat);
    lab.write("notes.txt", "SECRET-FILE").configure(&format!(
        "allow = ['agent', 'run:*', 'write:{}/**']\n{tier}",
        lab.outside.display()
    ));
    run_with(&lab, &[&[(ENDPOINT, &*collector.url())], variables].concat(), &["run", "plan.yaml"])
        .exits(0);
    collector
}

pub fn spans(collector: &Listener) -> Vec<Span> {
    let decode = |bytes: &[u8]| ExportTraceServiceRequest::decode(bytes).unwrap().resource_spans;
    let resources = collector.requests().into_iter().flat_map(|sent| decode(&sent.bytes));
    let mut spans = Vec::from_iter(resources.flat_map(|it| it.scope_spans).flat_map(|it| it.spans));
    spans.sort_by_key(|span| span.start_time_unix_nano);
    spans
}

fn attributes(all: &[KeyValue]) -> BTreeMap<&str, String> {
    let text = |pair: &KeyValue| match pair.value.clone().unwrap().value.unwrap() {
        any_value::Value::StringValue(text) => text,
        any_value::Value::IntValue(number) => number.to_string(),
        other => format!("{other:?}"),
    };
    all.iter().map(|pair| (pair.key.as_str(), text(pair))).collect()
}

/// Each span's name after those of its ancestors, sorted.
pub fn paths(spans: &[Span]) -> Vec<String> {
    let parent = |span: &&Span| spans.iter().find(|it| it.span_id == span.parent_span_id);
    let path = |span| {
        let mut names =
            Vec::from_iter(std::iter::successors(Some(span), parent).map(|it| &*it.name));
        names.reverse();
        names.join(" > ")
    };
    let mut paths = Vec::from_iter(spans.iter().map(path));
    paths.sort();
    paths
}

#[test]
fn a_run_is_one_trace_with_its_tasks_attempts_calls_and_tools_and_no_content() {
    let (trace, parent) = ("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331");
    let collector = traced(&[
        ("TRACEPARENT", &format!("00-{trace}-{parent}-01")),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b"),
    ]);
    let (spans, root) = (spans(&collector), "invoke_workflow traced");
    let (agent, check) = (
        "task study > attempt 1 > invoke_agent agent-loop",
        "task each > task each[0] > attempt 1 > task check",
    );
    let model =
        attributes(&spans.iter().find(|it| it.name.starts_with("chat")).unwrap().attributes);
    let chat = format!("{agent} > chat {}", model["gen_ai.request.model"]);
    let leaves = [
        &format!("{check} > attempt 1 > execute_tool run:flaky"),
        &format!("{check} > attempt 2 > execute_tool run:flaky"),
        &chat,
        &chat,
        &format!("{agent} > execute_tool read"),
    ];
    let mut found = paths(&spans);
    found.retain(|path| path.contains("execute_tool") || path.contains("chat"));
    assert_eq!(found, leaves.map(|leaf| format!("{root} > {leaf}")));
    assert!(spans.iter().all(|span| hex::encode(&span.trace_id) == trace));
    assert_eq!((&*spans[0].name, &*hex::encode(&spans[0].parent_span_id)), (root, parent));
    for span in &spans[1..] {
        let parent = spans.iter().find(|it| it.span_id == span.parent_span_id).unwrap();
        assert!(parent.end_time_unix_nano >= span.end_time_unix_nano, "{}", span.name);
    }

    let usage = ["input_tokens", "cache_read.input_tokens", "output_tokens"];
    assert_eq!(usage.map(|it| &*model[&*format!("gen_ai.usage.{it}")]), ["100", "40", "10"]);
    assert_eq!(model["gen_ai.operation.name"], "chat");
    assert!(model.contains_key("gen_ai.provider.name"));
    let failed = Vec::from_iter(spans.iter().filter(|it| it.status.as_ref().unwrap().code == 2));
    assert_eq!(Vec::from_iter(failed.iter().map(|it| &*it.name)), ["attempt 1"]);
    assert!(attributes(&failed[0].attributes).contains_key("error.type"));
    for sent in collector.requests() {
        assert_eq!((sent.target(), sent.header("x-team")), ("POST /v1/traces", Some("a b")));
        assert!(!sent.body.contains("SECRET") && !sent.body.contains("once"), "{}", sent.body);
    }
    let last =
        ExportTraceServiceRequest::decode(&*collector.requests().pop().unwrap().bytes).unwrap();
    assert_eq!(
        attributes(&last.resource_spans[0].resource.as_ref().unwrap().attributes)["service.name"],
        "planbox"
    );
}

#[test]
fn prompts_replies_and_tool_results_are_sent_when_asked_for() {
    let spans = spans(&traced(&[("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "TRUE")]));
    let all = |key| {
        Vec::from_iter(spans.iter().filter_map(|it| attributes(&it.attributes).remove(key)))
            .concat()
    };
    assert_has(all("gen_ai.input.messages"), "SECRET-PROMPT");
    assert_has(all("gen_ai.output.messages"), "SECRET-REPLY");
    assert_has(all("gen_ai.tool.call.result"), "SECRET-FILE");
}

#[test]
fn nothing_is_sent_where_tracing_is_off() {
    let unsampled = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00";
    for off in [
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("TRACEPARENT", unsampled),
    ] {
        assert_eq!(traced(&[off]).heads(), [""; 0]);
    }
}

#[test]
fn a_paused_launch_and_its_resume_each_end_their_spans() {
    let (lab, collector) = (Lab::new(super::ASKING), Listener::answering("200 OK", ""));
    let whole = [("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*format!("{}own", collector.url()))];
    let paused = run_with(lab.mark("go"), &whole, &["run", "plan.yaml"]).exits(3);
    let answer = format!("{}=red", paused.result()["questions"][0]["id"].as_str().unwrap());
    run_with(&lab, &whole, &["resume", "--answer", &answer]).exits(0);
    let question = "invoke_workflow asking > task ask > attempt 1 > question";
    assert_eq!(paths(&spans(&collector)).iter().filter(|path| *path == question).count(), 2);
    assert_eq!(collector.requests()[0].target(), "POST /own");
}

#[test]
fn a_collector_that_is_dead_or_wrongly_named_fails_no_run() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {}}]");
    let url = |socket: &TcpListener| format!("http://{}", socket.local_addr().unwrap());
    let (silent, refusing) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Listener::answering("503 Busy", ""));
    let closed = Listener::responding(|_| Vec::new());
    for (endpoint, protocol, said) in [
        (url(&silent), "", "3 spans did not reach"),
        (closed.url(), "", "3 spans did not reach"),
        (refusing.url(), "", "503"),
        ("localhost:4318".to_owned(), "", "write one such as http://localhost:4318"),
        (refusing.url(), "grpc", "sends only http/protobuf"),
    ] {
        // A run that waited for this time-out would never end.
        let variables = [
            (ENDPOINT, &*endpoint),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "86400000"),
        ];
        run_with(&project, &variables, &["run", "plan.yaml"]).exits(0).says(said);
    }
}
