//! `show`, the page, `graph`, MCP and the Rust API.

use std::path::Path;

use planbox::{Runner, Status};
use serde_json::{Value, json};

use super::lab::{Lab, ending};
use crate::support::assert_has;
use crate::support::browser::Browser;
use crate::support::expect::assert_fits;
use crate::support::mcp_client::McpClient;

/// A plan with one of each.
fn nested() -> Lab {
    let lab = Lab::new(
        "
        tasks:
          - {id: gated, when: false, run: mark gated}
          - {id: each, foreach: [x, y], when: '${index} == 1', tasks: [{id: echo, run: 'args ${item}'}]}
          - id: mend
            after: [gated]
            repeat: {until: '${round} == 3', max: 5}
            tasks: [{id: test, prompt: 'round ${round}'}]
          - {id: shared, plan: inner.yaml}
        finally: [{id: notify, run: 'args ${run.status}'}]",
    );
    lab.plan_at("inner.yaml", "tasks: [{id: leaf, run: args from below}]");
    lab
}

#[test]
fn show_lists_the_tasks_with_their_causes_and_what_their_inner_tasks_used() {
    let lab = nested();
    lab.run(&[]).exits(0);
    assert_fits(
        &lab.show(&[])["tasks"],
        "
        - {id: gated, status: skipped, skip_cause: condition}
        - {id: each, status: completed, counts: {total: 2, completed: 1, skipped: 1}}
        - {id: mend, status: completed, usage: {input_tokens: 300}}
        - {id: shared, status: completed}
        - {id: notify, status: completed}
        ",
    );
    assert_eq!(ending(&lab.show(&["each"])["instances"][0]), "skipped condition");
    assert_has(lab.planbox(&["show"]).exits(0).stdout, "completed");
}

#[test]
fn show_leads_to_each_inner_instance_even_once_the_sub_plan_is_gone() {
    let lab = nested();
    lab.run(&[]).exits(0);
    std::fs::remove_file(lab.root.join("inner.yaml")).unwrap();
    let show = |name: &str| lab.planbox(&["show", "last", name]);
    for (outer, inner, output) in [
        ("each[1]", "each[1]/echo", "<y>"),
        ("mend", "mend/test@1", "ROUND 1"),
        ("mend", "mend/test@3", "ROUND 3"),
        ("shared", "shared/leaf", "<from><below>"),
    ] {
        assert_has(show(outer).exits(0).stdout, inner);
        assert_has(show(inner).exits(0).stdout, output);
        assert_eq!(lab.show(&[inner])["instances"][0]["name"], inner);
    }
    show("mend/test@4").exits(2).says("mend");
}

#[test]
fn the_page_holds_each_inner_instance() {
    let lab = nested();
    lab.run(&[]).exits(0);
    lab.planbox(&["show", "--html", "run.html"]).exits(0);
    let page = lab.read("run.html");
    let (_, data) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let rows = data["rows"].as_array().unwrap();
    for name in ["each[1]/echo", "mend/test@1", "mend/test@3", "shared/leaf", "notify"] {
        assert!(rows.iter().any(|row| row["name"] == name), "no {name} in {data:#}");
    }
    assert_eq!(ending(&data["run"]["tasks"][0]), "skipped condition");
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_click_on_a_failed_loop_finds_its_condition_and_its_rounds() {
    let lab = nested();
    lab.change("plan.yaml", "max: 5", "max: 2").run(&[]).exits(1);
    lab.planbox(&["show", "--html", "run.html"]).exits(0);
    let mut browser = Browser::open(&lab.root.join("run.html"));
    assert_eq!(browser.texts(".node.skipped b"), ["gated"]);
    let panel = browser.click(".node.failed").wait_for_panel("mend").text("aside");
    for part in ["${round} == 3", "test@1", "test@2"] {
        assert_has(&panel, part);
    }
    browser.assert_undisturbed();
}

#[test]
fn graph_draws_inner_tasks_too() {
    let lab = nested();
    for (format, edge) in [("mermaid", "->"), ("dot", " -> ")] {
        let graph = lab.planbox(&["graph", "plan.yaml", "--format", format]).exits(0).stdout;
        for part in ["gated", "each", "echo", "mend", "test", "shared", "leaf", "notify", edge] {
            assert_has(&graph, part);
        }
    }
}

#[test]
fn a_condition_cannot_leave_its_place_in_a_graph() {
    let lab = Lab::new(
        r#"
        inputs: {text: x}
        tasks: [{id: a, when: "${inputs.text} == '\"]\n<script>'", run: args a}]"#,
    );
    let graph = |format| lab.planbox(&["graph", "plan.yaml", "--format", format]).exits(0).stdout;
    assert!(!graph("mermaid").contains("<script>"));
    assert_has(graph("dot"), r#"== '\"] <script>'"];"#);
}

#[test]
fn an_mcp_client_answers_a_question_in_a_sub_plan_and_gets_the_outputs() {
    let lab = Lab::new("tasks: [{id: work, plan: inner.yaml}]\noutputs: {word: '${work.word}'}");
    lab.plan_at("inner.yaml", "tasks: [{id: word, skill: ask, inputs: {question: Which}}]");
    let client = McpClient::start(&lab, &[]);
    let run = client.call("start", json!({ "plan": "plan.yaml" }))["run"].take();
    let waiting = client.follow(&run);
    assert_fits(&waiting, "{status: waiting, questions: [{task: work/word}]}");
    let question = &waiting["questions"][0]["id"];
    client.call("answer", json!({ "run": run, "question": question, "answer": "Hello" }));
    assert_fits(&client.follow(&run), "{status: completed, outputs: {word: Hello}}");

    lab.change("inner.yaml", "skill: ask", "skill: aks");
    let checked = client.call("check", json!({ "plan": "plan.yaml" }));
    assert_fits(&checked["errors"], "[{code: unknown_skill, file: …inner.yaml, line: 2}]");
}

#[test]
fn no_sub_plan_leads_an_mcp_client_out_of_the_project_or_to_a_secret() {
    let lab = Lab::new("");
    let client = McpClient::start(&lab, &[]);
    for path in ["../outside/inner.yaml", ".env.yaml"] {
        let plan = format!("tasks: [{{id: work, plan: {path}}}]");
        lab.plan_at("plan.yaml", &plan).plan_at(path, "tasks: [{id: a, run: mark a}]");
        let text = lab.read("plan.yaml");
        for arguments in [json!({ "plan": "plan.yaml" }), json!({ "plan_text": text })] {
            client.refuses("start", arguments, "cannot use the sub-plan");
        }
    }
    assert_eq!(lab.marks(), [""; 0]);
}

#[test]
fn the_rust_api_gives_the_outputs() {
    // Without `project_root`, the run would be in this process's folder.
    let lab = Lab::new(
        "
        project_root: .
        tasks: [{id: work, tasks: [{id: a, skill: mock-emit, inputs: {n: 1}}]}]
        outputs: {n: '${work.a.n}'}",
    );
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/planbox");
    std::fs::create_dir_all(&cache).unwrap();
    std::os::unix::fs::symlink(cache, lab.home.join("cache")).unwrap();
    let runner =
        Runner::file(lab.root.join("plan.yaml")).environment([("LANG", "C")]).home(&lab.home);
    let outcome = runner.start().unwrap().wait().unwrap();
    assert_eq!(outcome.status, Status::Completed);
    assert_eq!(json!(outcome.outputs), json!({ "n": 1 }));
}
