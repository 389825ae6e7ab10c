//! `show --html`, in a real browser where that matters.

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::listener::Listener;
use crate::support::troubled::VALIDATOR_ERROR;
use crate::support::{Project, assert_has};

pub fn open(project: &Project) -> Browser {
    project.planbox(&["show", "--html", "run.html"]).exits(0);
    Browser::open(&project.root.join("run.html"))
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_click_on_the_failed_task_finds_the_validators_error() {
    let (project, _) = Project::troubled_run(&[]);
    let mut browser = open(&project);
    assert_eq!(browser.texts(".node.completed b"), ["list", "each"]);
    assert_eq!(browser.texts(".node.skipped b"), ["publish"]);
    assert_eq!(browser.texts(".span.critical .name"), ["list", "each", "draft"]);
    assert_eq!(
        browser.texts(".share > :is(:first-child, b)"),
        ["draft", "$0.0200", "sonnet", "$0.0200"]
    );
    assert!(browser.texts(".attempt").is_empty());

    browser.click(".node.failed").wait_for_panel("draft");
    assert_eq!(browser.texts(".attempt > summary b"), ["Attempt 1", "Attempt 2"]);
    let last = browser.text(".attempt[open]");
    for part in ["Validator json_schema", VALIDATOR_ERROR, "skip_dependents", r#""body": "notes""#]
    {
        assert_has(&last, part);
    }
    browser.click(".attempt[open] details.step summary");
    assert_has(browser.text(".step[open]"), "Write the notes");

    browser.click(".node.fan-out").wait_for_panel("each");
    browser.click("aside .entry:nth-child(2)").wait_for_panel("each[1]");
    assert_has(browser.click(".attempt summary").text(".attempt[open]"), "oops");
    browser.assert_undisturbed();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn markup_in_a_run_stays_text() {
    let listener = Listener::answering("200 OK", "");
    let url = listener.url();
    let markup = format!(
        "</script><script>window.ran = 1</script><img src={url} onerror=window.ran=1><!--<script>"
    );
    let (project, _) = Project::run_that_says(&markup, &[]);
    let mut browser = open(&project);
    browser
        .click(".node.failed")
        .wait_for_panel("say")
        .click(".attempt[open] details.step summary");
    for place in ["h1", "aside .note", ".attempt[open] .toned", ".step[open]", "aside > .block"] {
        assert_has(browser.text(place), &markup);
    }
    assert_eq!(browser.evaluate("[window.ran, document.images.length]"), json!([null, 0]));
    browser.assert_undisturbed();
    assert_eq!(listener.heads(), [""; 0]);
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn it_works_by_keyboard_and_in_the_dark() {
    let (project, _) = Project::troubled_run(&[]);
    let mut browser = open(&project);
    browser.press(&["Tab", "ArrowLeft", "Enter"]).wait_for_panel("each");
    browser.press(&["Tab", "Tab", "Tab", "Enter"]).wait_for_panel("each[1]");
    assert_has(browser.press(&["Tab", "Tab", "Enter"]).text(".attempt[open]"), "oops");
    browser.press(&["Escape"]).wait_for_panel("each").press(&["Escape"]).wait_for_panel("Tasks");
    assert_eq!(browser.press(&["Escape", "End"]).texts(":focus b"), ["publish"]);

    for (scheme, is_light) in [("light", true), ("dark", false)] {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        browser.call("Emulation.setEmulatedMedia", json!({ "features": features }));
        let are_light = "(({backgroundColor, color}) => [backgroundColor, color])\
                         (getComputedStyle(document.body)).map(rgb => rgb.match(/\\d+/)[0] > 127)";
        assert_eq!(browser.evaluate(are_light), json!([is_light, !is_light]));
    }
    browser.assert_undisturbed();
}

/// The size of the document, not a time, is what keeps it quick.
const MAX_ELEMENTS: u64 = 1500;
const ELEMENTS: &str = "document.querySelectorAll('*').length";

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn ten_thousand_instances_make_a_small_document_in_which_each_can_be_found() {
    let project = Project::fanning_out(10_000);
    project.run(&[]).exits(1);
    let mut browser = open(&project);
    browser.click(".node").wait_for_panel("each");
    assert_eq!(browser.texts(".tally .badge"), ["1,000 failed", "9,000 completed"]);
    assert_eq!(browser.texts("aside .entry b")[..2], ["each[7]", "each[17]"]);
    assert_eq!(browser.click("aside .more").texts("aside .entry").len(), 100);
    assert!(browser.evaluate(ELEMENTS).as_u64().unwrap() < MAX_ELEMENTS);

    browser.click("aside input").call("Input.insertText", json!({ "text": "[9997" }));
    browser.click("aside .entry").wait_for_panel("each[9997]");
    assert_has(browser.text(".attempt[open]"), "Validator json_obj");
    browser.assert_undisturbed();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_long_chain_is_drawn_only_where_it_is_in_sight() {
    let link = |n: usize| {
        format!("  - {{id: t{n}, skill: mock-emit, inputs: {{}}, depends_on: [t{}]}}\n", n - 1)
    };
    let chain: String = (1..2000).map(link).collect();
    let project = Project::with_plan(&format!(
        "tasks:\n  - {{id: t0, skill: mock-emit, inputs: {{}}}}\n{chain}"
    ));
    project.run(&[]).exits(0);
    let mut browser = open(&project);
    browser.press(&["Tab", "End", "ArrowLeft", "Enter"]).wait_for_panel("t1998");
    assert!(browser.evaluate(ELEMENTS).as_u64().unwrap() < MAX_ELEMENTS);
    browser.assert_undisturbed();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_refused_plan_has_a_page_too() {
    let cycle = "[{id: a, skill: x, inputs: {}, depends_on: [b]}, {id: b, skill: x, inputs: {}, depends_on: [a]}]";
    for (tasks, reason) in [(cycle, "cyclic dependency"), ("7", "schema_violation")] {
        let project = Project::with_plan(&format!("tasks: {tasks}"));
        project.run(&[]).exits(2);
        let mut browser = open(&project);
        assert_has(browser.text("#summary"), reason);
        browser.assert_undisturbed();
    }
}

#[test]
fn only_an_earlier_page_is_written_over() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {}}]");
    project.run(&[]).exits(0);
    let (write, plan) =
        (|file| project.planbox(&["show", "--html", file]), project.read("plan.yaml"));
    write("run.html").exits(0);
    write("run.html").exits(0).says("open it in a browser");
    write("plan.yaml").exits(2).says("name another file");
    write("no/run.html").exits(2).says("a folder that you can write to");
    assert_eq!(project.read("plan.yaml"), plan);
}
