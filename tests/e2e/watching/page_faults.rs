//! What a reader of the page must be able to find, in a real browser.

use serde_json::json;

use super::{ASKING, name_of};
use crate::coding::repo::{self, Repo};
use crate::page::open;
use crate::support::{Project, assert_has};
use crate::version_2::lab::Lab;

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_paused_or_failed_run_gives_commands_that_work() {
    let lab = Lab::new(ASKING);
    let name = name_of(&lab.mark("go").run(&[]).exits(3));
    let mut browser = open(&lab);
    assert_eq!(browser.texts("#summary .note"), ["The run waits for 1 answer."]);
    let command = browser.text(".question code").replace("TEXT", "red");
    assert!(command.starts_with(&format!("planbox resume {name} --answer q")), "{command}");
    lab.planbox(&Vec::from_iter(command.split(' ').skip(1))).exits(0);

    let (project, ran) = Project::troubled_run(&[]);
    let name = name_of(&ran);
    let expected = [format!("planbox show {name} draft"), format!("planbox resume {name}")];
    assert_eq!(open(&project).texts(".next code"), expected);
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn dependents_are_listed_and_marked_and_the_critical_path_is_a_list() {
    let task = |n: usize| {
        let parent = Vec::from_iter((n > 1).then(|| format!("t{}", n / 2)));
        json!({"id": format!("t{n}"), "skill": "mock-emit", "inputs": {}, "depends_on": parent})
    };
    let project = Project::with_plan(&format!(
        "tasks: {}",
        serde_json::Value::from_iter((1..=150).map(task))
    ));
    project.run(&[]).exits(0);
    let mut browser = open(&project);
    let path = project.planbox(&["show", "--json"]).result()["critical_path"].take();
    assert_eq!(json!(browser.texts("#critical .entry b")), path);
    browser.go_to("task=t37");
    assert_eq!(
        browser.texts(".neighbours :is(h3, b)").join(" "),
        "Depends on t18 Needed by t74 t75 And through those by t148 t149 t150"
    );
    assert_eq!(browser.texts(".node.dependent b"), ["t74", "t75", "t148", "t149", "t150"]);
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn an_address_names_an_attempt_and_a_wrong_one_says_so() {
    let (project, _) = Project::troubled_run(&[]);
    let mut browser = open(&project);
    browser
        .click(".node.fan-out")
        .wait_for_panel("each")
        .click("aside .entry:nth-child(2)")
        .wait_for_panel("each[1]")
        .click(".attempt summary");
    assert_eq!(browser.evaluate("location.hash"), "#task=each[1]&attempt=1");

    let mut browser = crate::support::browser::Browser::visit(
        browser.evaluate("location.href").as_str().unwrap(),
    );
    assert_eq!(browser.texts(".attempt[open] > summary b"), ["Attempt 1"]);
    for (address, said) in [
        ("task=each[9]", "This run has no “each[9]”"),
        ("task=each[1]&attempt=3", "has no attempt 3"),
        ("task=draft&call=2", "has no call 2 of “draft”"),
        ("instance=5", "names nothing in the run"),
    ] {
        assert_has(browser.go_to(address).text(".mistake"), said);
    }
    browser.assert_undisturbed();
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn back_finds_the_filter_the_scroll_and_the_focus_again() {
    let project = Project::fanning_out(1000);
    project.run(&[]).exits(1);
    let mut browser = open(&project);
    browser
        .click(".node")
        .wait_for_panel("each")
        .click("aside input")
        .type_text("failed")
        .click("aside .more");
    let (link, top) = (".entry[href$='[707]']", "document.querySelector('aside').scrollTop");
    browser.evaluate(&format!("document.querySelector(`{link}`).scrollIntoView()"));
    let scrolled = browser.evaluate(top);
    assert!(scrolled.as_f64().unwrap() > 1000.0);
    browser.click(link).wait_for_panel("each[707]").go_back();
    assert_eq!(
        browser.evaluate(&format!("[document.querySelector('aside input').value, {top}]")),
        json!(["failed", scrolled])
    );
    assert_eq!(browser.texts(":focus b"), ["each[707]"]);
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn an_escalated_coding_task_shows_each_attempt_and_commit_in_plain_words() {
    let repo = Repo::new([repo::tdd("a"), repo::fail("Add b"), repo::tdd("b"), repo::pass()]);
    let ran = repo.execute("Make a", &[]).exits(0);
    let commits = repo.sh("git log -4 --reverse --abbrev=7 --format='%h %s'");
    assert_has(
        repo::output(&ran),
        &format!("**All commits:** {}\n", commits.replace('\n', "\n  ")),
    );
    assert_has(repo.planbox(&["show", "call"]).stdout, "2 attempts on sonnet, then opus");

    let mut browser = open(&repo);
    assert_has(browser.go_to("task=call").text(".facts"), "2 attempts · sonnet → opus");
    browser.go_to("task=call/implement&attempt=1");
    assert_has(browser.text(".attempt[open] > .block > pre"), repo.prompt(0).trim());
    while !browser.texts("aside .more").is_empty() {
        browser.click("aside .more");
    }
    let shown = browser.text("aside :is(summary, .bare)");
    assert_has(&shown, "by validator task_review");
    assert!(
        !["validator.", "baseline.", "agent_program", "is_new"].iter().any(|it| shown.contains(it)),
        "{shown}"
    );
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn a_long_command_can_be_read_whole_and_a_nul_can_be_seen() {
    let word = format!("{}end", "long".repeat(200));
    let lab = Lab::new(&format!(r#"tasks: [{{id: a, run: "printf 'a\\0b%.0s' {word}"}}]"#));
    lab.run(&[]).exits(0);
    let mut browser = open(&lab);
    assert_has(
        browser.go_to("task=a").click("details.step summary").text(".step[open] .subject"),
        &word,
    );
    let fits =
        "(it => it.scrollWidth <= it.clientWidth)(document.querySelector('.step[open] .subject'))";
    assert_eq!(browser.evaluate(fits), true);
    assert_has(browser.text(".attempt > .block pre"), r"a\u{0}b");
}

#[test]
#[ignore = "needs `chromium` on the PATH"]
fn at_phone_width_ticks_stand_apart_and_focus_stays_in_the_panel() {
    let lab = Lab::new("tasks: [{id: a, run: sleep 0.55}]");
    lab.run(&[]).exits(0);
    let mut browser = open(&lab);
    let stand_apart = "[...document.querySelectorAll('.tick')].map(it => it.getBoundingClientRect())\
        .every((it, n, all) => !n || it.left > all[n - 1].right)";
    for width in [980, 600, 360] {
        assert_eq!(browser.resize(width, 700).evaluate(stand_apart), true, "{width}");
    }
    browser.click(".node").wait_for_panel("a");
    for _ in 0..12 {
        assert_eq!(browser.press(&["Tab"]).texts("main :focus"), [""; 0]);
    }
    assert_eq!(browser.go_back().texts(".node:focus b"), ["a"]);
}
