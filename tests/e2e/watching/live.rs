//! `planbox ui` in a real browser.

use serde_json::json;

use super::name_of;
use crate::isolation::site::{Fields, Site, task};
use crate::support::ui::Ui;
use crate::support::{Project, assert_has};
use crate::version_2::lab::Lab;

const STATUS: &str = "#summary .badge";

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_run_from_elsewhere_is_watched_answered_read_cancelled_and_resumed() {
    let site = Site::new(false);
    site.tasks([
        task("slow", "count starts; await go"),
        json!({"id": "ask", "skill": "ask", "isolate": false, "inputs": {"question": "Which <b>word</b>?"}}),
        json!({"id": "edit", "skill": "write-file", "inputs": {"path": "${project_root}/b.txt", "content": "<i>${ask}</i>\n"}}),
    ]);
    let ui = Ui::start(&site);
    let mut browser = ui.browser();
    browser.sees("#runs", "no run yet");
    let run = site.command(&["run", "plan.yaml"]).spawn().unwrap();
    browser.sees(".listed", "running").click(".listed").sees(".question", "Which <b>word</b>?");
    browser.sees(".node.running small", "sh -ec").sees("#at-work", "await go");

    // What is typed outlives the redraws of a run that goes on.
    browser.click(".question textarea").type_text("two ");
    let time = browser.text(".figures");
    crate::support::wait_until("the page is redrawn", || browser.text(".figures") != time);
    browser.type_text("words").click(".question .send").sees("#landings", "1 file +1 −1 · landed");
    assert_eq!(site.read("b.txt"), "<i>two words</i>\n");
    assert_eq!(browser.texts(".node.running b"), ["slow"]);

    browser.click("#landings .entry").sees("aside .file", "b.txt");
    assert_eq!(
        browser.texts(".line:is(.removed, .added) > :last-child"),
        ["-b", "+<i>two words</i>"]
    );

    browser
        .click("#summary .cancel")
        .sees(STATUS, "paused")
        .sees("#summary", "the run was interrupted");
    site.wait(run).exits(130);
    browser.click("#summary .resume").sees(STATUS, "running");
    site.signal("go");
    browser.sees(STATUS, "completed");
    assert_eq!(site.count("starts"), 2);
    browser.click(".back").sees(".listed", "completed").assert_no_exception();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn stuck_tasks_are_accepted_skipped_and_redone() {
    let lab = Lab::new(
        "
        tasks:
          - {id: good, run: mark good}
          - {id: rejected, run: args 1, verify: fail check, retry_on_validation_fail: 0}
          - {id: broken, run: fail broken, retry_on_validation_fail: 0}",
    );
    let name = name_of(&lab.run(&[]).exits(1));
    let ui = Ui::start(&lab);
    let mut browser = ui.browser();
    let mut act = |task: &str, action: &str| {
        browser
            .go_to(&format!("run={name}&task={task}"))
            .wait_for_panel(task)
            .click(&format!("aside .{action}"));
    };
    act("rejected", "accept");
    crate::support::wait_until("it is accepted", || lab.count("broken") == 2);
    browser.sees(".node.completed", "rejected").sees(STATUS, "partial");
    browser
        .click(".node.failed")
        .wait_for_panel("broken")
        .click("aside .skip")
        .sees(STATUS, "completed");
    browser.click(".node.completed").wait_for_panel("good").click("aside .redo");
    crate::support::wait_until("it runs again", || lab.count("good") == 2);
    browser.assert_no_exception();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_paused_plan_is_approved_and_a_refusal_is_shown() {
    let project = Project::with_plan(
        "tasks: [{id: gate, skill: probe, inputs: {steps: [{approve: Deploy it}]}}]",
    );
    let name = name_of(&project.install("probe").run(&[]).exits(3));
    let (ui, plan) = (Ui::start(&project), project.read("plan.yaml"));
    let mut browser = ui.browser();
    project.write("plan.yaml", plan.replace("probe", "prob"));
    browser
        .go_to(&format!("run={name}"))
        .sees(".question", "Deploy it")
        .click(".choice")
        .sees(".question .failed", "`prob`");
    project.write("plan.yaml", plan);
    browser.click(".choice").sees(STATUS, "completed");
    assert_eq!(project.planbox(&["output", "gate"]).result(), json!([true]));

    std::fs::remove_dir_all(project.root.join(".pharaoh/runs").join(name)).unwrap();
    browser
        .sees("#trouble", "it may have been removed")
        .click("#trouble a")
        .sees("#runs", "no run yet");
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn spending_stands_against_the_budget() {
    let (project, _server) = Project::prompting_times(4).with_priced_model("ok");
    let name = name_of(&project.run(&["--budget-usd", "0.025", "-j", "1"]).exits(3));
    let ui = Ui::start(&project);
    let mut browser = ui.browser();
    browser.sees(".listed", "$0.0").click(".listed").sees(".figures", "/ $0.0250");
    assert_has(browser.text("#summary .note"), "the budget has no room");
    assert_eq!(browser.texts(".next code"), [format!("planbox resume {name} --budget-usd X")]);
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_conflict_shows_with_the_diff_that_could_not_land() {
    let site = Site::new(false);
    let edit = |id: &str| {
        task(id, &format!("meet 2; echo {id} > b.txt")).with(json!({"retry_on_validation_fail": 1}))
    };
    site.tasks([edit("one"), edit("two")]).run(&[]).exits(0);
    let last = site.read("b.txt").trim().to_owned();
    let mut browser = crate::page::open(&site);
    assert_eq!(browser.texts("#landings b")[1], last);
    browser.go_to(&format!("task={last}&attempt=1"));
    let attempt = browser.text(".attempt[open]");
    ["could not land", "Conflict", "`b.txt`", "-b", &format!("+{last}")]
        .iter()
        .for_each(|it| assert_has(&attempt, it));
    browser.assert_undisturbed();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn groups_rounds_and_sub_plans_open_in_place() {
    let lab = Lab::new(
        "
        tasks:
          - id: mend
            repeat: {until: '${test} == \"2\"', max: 3}
            tasks: [{id: fix, run: args 1}, {id: test, run: mark test, depends_on: [fix]}]
          - {id: sub, plan: sub.yaml, depends_on: [mend]}",
    );
    lab.plan_at("sub.yaml", "tasks: [{id: inner, run: fail}]").run(&[]).exits(1);
    let mut browser = crate::page::open(&lab);
    assert_eq!(browser.click(".opener").texts(".node b"), ["mend", "fix", "test", "sub"]);
    browser.click(".node[href$='mend/test']").wait_for_panel("mend/test");
    assert_eq!(browser.texts("aside > .roster b"), ["mend/test@1", "mend/test@2"]);
    browser
        .click(".node[href$=sub]")
        .wait_for_panel("sub")
        .press(&["Escape"])
        .wait_for_panel("Tasks");
    assert_eq!(browser.press(&["Escape", "+"]).texts(".node.failed:focus b"), ["inner"]);
    assert_eq!(browser.press(&["-"]).texts(".node b"), ["mend", "fix", "test", "sub"]);
    browser.assert_undisturbed();
}
