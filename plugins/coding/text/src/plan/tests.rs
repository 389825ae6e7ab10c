use super::number::id;
use super::*;

fn tasks(document: &Document) -> Result<Vec<Task>, Error> {
    read(document, &[]).map(|plan| plan.tasks)
}

#[track_caller]
fn check_warnings(markdown: &str, expected: &[(Cause, &[usize])]) {
    let plan = read(&Document::parse(markdown), &[]).unwrap();
    let found: Vec<_> = plan.warnings.iter().map(|it| (it.cause, &*it.lines)).collect();
    assert_eq!(found, expected, "{markdown}");
}

fn texts(markdown: &str) -> Vec<String> {
    tasks(&Document::parse(markdown)).unwrap().into_iter().map(|it| it.text).collect()
}

/// Each task as `number tier title <- dependencies`.
#[track_caller]
fn check(markdown: &str, expected: &[&str]) {
    let saved_on_windows = format!("\u{feff}{}", markdown.replace('\n', "\r\n"));
    let found = tasks(&Document::parse(markdown)).unwrap();
    assert_eq!(tasks(&Document::parse(&saved_on_windows)).unwrap(), found);
    let line = |it: &Task| {
        format!("{} {} {} <- {}", it.number, it.tier, it.title, it.depends_on.join(","))
    };
    assert_eq!(found.iter().map(line).collect::<Vec<_>>(), expected);
}

#[track_caller]
fn check_error(markdown: &str, start: &str) {
    let error = tasks(&Document::parse(markdown)).unwrap_err().to_string();
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn a_numbered_list_as_people_write_it() {
    check(
        "# Tasks app\n\n## Steps\n1. no task\n\n## 5. TASKS\n\n\
         1. **[Model:\n   Haiku]** A title that\n   wraps [model: opus]\n   - **Depends on:** —\n\
         2. Badly indented\n  - depends ON: Task 1 (for its 3 types)\n\
         3. `[model: opus]` Ranges\n   - **Depends on**: 1-2\n\
         4. Wrapped\n   - Depends on: 1,\n     2 and 3\n   - Done when: 7 pass\n\
         5. Listed\n   - Depends on:\n     - 2\n     - 4\n   - Files: 1.rs\n\n\
         ## Risks\n1. no task",
        &[
            "1 haiku A title that wraps <- ",
            "2 sonnet Badly indented <- 1",
            "3 opus Ranges <- 1,2",
            "4 sonnet Wrapped <- 1,2,3",
            "5 sonnet Listed <- 2,4",
        ],
    );
}

#[test]
fn headings_hold_steps_and_code_is_no_task() {
    check(
        "## Tasks:\n### Task 0.1: Set up [Model: Haiku]\n- [ ] step\n1. step\n\
         ~~~\n### Task 9: code\nDepends on: 9\n~~~\n#### Details\n\
         ## Task M.1 — Move\n**Files:** a\n**Depends on:** Task 0.1\n**Done when:** 5 pass",
        &["0.1 haiku Set up <- ", "M.1 sonnet Move <- 0.1"],
    );
    check("## Tasks\n### 1. A\n1. step\n### 2. B", &["1 sonnet A <- ", "2 sonnet B <- "]);
    assert_eq!([id("0.1"), id("M.1")], ["task_0_1", "task_m_1"]);
}

#[test]
fn checklists_and_lazy_numbers_are_counted() {
    let list = "# Plan\n- [x] A\n  - [ ] step\n- [ ] B [model: opus]\n  - Depends on: 1";
    check(list, &["1.1 sonnet step <- ", "2 opus B <- 1,1.1"]);
    check("1. [model: haiku] A\n1. B\n   - Depends on: 1", &["1 haiku A <- ", "2 sonnet B <- 1"]);
}

#[test]
fn a_task_follows_a_later_one_that_it_depends_on() {
    check(
        "## Tasks\n1. A\n   - Depends on: 2\n2. B\n3. C\n   - Depends on: all of the above",
        &["2 sonnet B <- ", "1 sonnet A <- 2", "3 sonnet C <- 1,2"],
    );
}

#[test]
fn tests_come_from_the_test_plan() {
    let plan = "## Test Plan\n- one (task 1)\n- both (Tasks\n  1, 2)\n- other (task 12)\n\n\
                ## Tasks\n1. A\n2. B\n\n---\n\n## Risks";
    check_warnings(plan, &[(Cause::TestOfNoTask, &[5])]);
    let both = "- both (Tasks\n  1, 2)";
    assert_eq!(
        texts(plan),
        [format!("1. A\n\nTests:\n- one (task 1)\n{both}"), format!("2. B\n\nTests:\n{both}")]
    );
}

#[test]
fn errors_name_the_line() {
    check_error("", "1: found no tasks");
    check_error("# PRD\n1. A story\n```\n- [ ] code\n```", "5: found no tasks");
    check_error("# Plan\n\n## Tasks\n\nSoon.", "3: found no tasks");
    check_error("## Tasks\n1. A\n   - Depends on: 7", "3: task 1 depends on `7`");
    check_error("## Tasks\n1. A\n   - Depends on: set-up", "3: task 1 depends on `set-up`");
    check_error("## Tasks\n1. A\n2. B\n   - Depends on: 2", "4: the dependencies of task 2 go in");
    check_error("## Task 1: A\n## Task 1: B", "2: there is already a task 1");
}

#[test]
fn sections_are_found_by_title() {
    let document = Document::parse(
        "# Types plan\n**Status:** [ok](a.md)\n**Based on:** [the PRD](docs/x-prd.md)\n\n\
         ## 2) APPROACH\nSmall.\n```\n## Types\n```\n### Why\nIt is.\n\n---\n\n\
         ## 1. Types & Interfaces\n`T`\n## Non-Functional Requirements\nFast.",
    );
    assert_eq!(document.approach().unwrap(), "Small.\n```\n## Types\n```\n### Why\nIt is.");
    assert_eq!((document.types(), document.requirements()), (Some("`T`"), None));
    assert_eq!(document.based_on().unwrap(), "docs/x-prd.md");

    let document = Document::parse("**Goal:** Ship.\n\nChat.\n## Global Constraints\n- ASCII");
    assert_eq!(document.approach().unwrap(), "**Goal:** Ship.\n\n- ASCII");
}

#[test]
fn a_shared_section_ends_where_the_tasks_begin() {
    let document = Document::parse("## Constraints\n\nBe brief.\n\n### Task 1: A\n\nDo it.");
    assert_eq!(document.approach().unwrap(), "Be brief.");
}

#[test]
fn a_fence_within_a_fence_cuts_off_no_step() {
    let first =
        "### Task 1: A\n\n```markdown\n```sh\nls\n```\n## Licence\n```\n```\n\n- [ ] Commit";
    let found =
        tasks(&Document::parse(&format!("{first}\n\n## Phase 2\n\n### Task 2: B"))).unwrap();
    assert_eq!([&found[0].text, &found[1].text], [first, "### Task 2: B"]);
}

#[test]
fn written_numbers_and_ids_name_the_tasks() {
    check(
        "- [ ] 1 A\n- [ ] 1.1 B\n- [ ] 1.2 C\n  - Depends on: 2\n- [ ] 2. D\n  - Depends on: 1.1",
        &["1 sonnet 1 A <- ", "1.1 sonnet B <- ", "2 sonnet D <- 1.1", "1.2 sonnet C <- 2"],
    );
    check(
        "- [ ] T001 A (depends on T002)\n- [ ] **T002** B\n- [ ] C\n  - Depends on: T001-T002",
        &[
            "T002 sonnet B <- ",
            "T001 sonnet A (depends on T002) <- T002",
            "3 sonnet C <- T001,T002",
        ],
    );
    check(
        "- [ ] AUTH-7: A\n- [ ] AUTH-9: B\n  - Depends on: AUTH-7",
        &["AUTH-7 sonnet A <- ", "AUTH-9 sonnet B <- AUTH-7"],
    );
    check("4. [ ] A\n5. [ ] B", &["4 sonnet A <- ", "5 sonnet B <- "]);
    check("1. [ ] A\n1. [ ] B\n   - Depends on: 1", &["1 sonnet A <- ", "2 sonnet B <- 1"]);
    check("- [ ] A\n- [ ] 1. B", &["1.new sonnet A <- ", "1 sonnet B <- "]);
    check_error("- [ ] T1 A\n- [ ] T2 B\n- [ ] T2 C\n  - Depends on: T2", "3: there is already");
}

#[test]
fn a_first_word_with_a_digit_is_no_number() {
    check(
        "- [ ] 404 page\n- [ ] S3 upload\n- [ ] UTF-8 names",
        &["1 sonnet 404 page <- ", "2 sonnet S3 upload <- ", "3 sonnet UTF-8 names <- "],
    );
}

#[test]
fn a_step_or_a_place_names_its_task() {
    check(
        "- [ ] 1. A\n  - [ ] 1.1 a\n  - [ ] 1.2 b\n    - Depends on: 1.1\n\
         - [ ] 2. B\n  - Depends on: 1.2",
        &["1 sonnet A <- ", "2 sonnet B <- 1"],
    );
    let by_place = "- [ ] T010 A\n- [ ] T011 B\n  - Depends on: 1";
    check(by_place, &["T010 sonnet A <- ", "T011 sonnet B <- T010"]);
    check_warnings(by_place, &[(Cause::NamedByPlace, &[3])]);
}

#[test]
fn an_open_item_is_not_left_out_with_a_ticked_one() {
    let list = "- [x] A [model: opus]\n  - [ ] B\n  - [x] C\n    - [ ] D\n- [-] E\n- [✓] F\n- [] G";
    check(list, &["1.1 opus B <- ", "1.2.1 sonnet D <- ", "2 sonnet E <- ", "4 sonnet G <- "]);
    check_warnings(list, &[(Cause::UnclearMark, &[5])]);
    check("## Tasks\n1. [x] A\n   - [ ] B", &["1.1 sonnet B <- "]);
    check("### [x] Task 1: A\n- [ ] B\n### [ ] Task 2: C", &["1.1 sonnet B <- ", "2 sonnet C <- "]);
    check_warnings("- [x] A\n- B\n- [ ] C", &[(Cause::LooksLikeTask, &[2])]);
}

#[test]
fn groups_rules_and_further_sections_hide_no_task() {
    let both = ["1 sonnet A <- ", "2 sonnet B <- "];
    for markdown in [
        "- Server\n  - [ ] A\n- Client\n  - [ ] B",
        "- [ ] A\n\n---\n- [ ] B\n\n---\n",
        "---\ntitle: x\n---\n# Tasks: x\n- [ ] A\n- [ ] B\n## Strategy\n1. Think",
        "## One\n### Tasks\n1. A\n## Two\n### Tasks\n1. B",
    ] {
        check(markdown, &both);
        check_warnings(markdown, &[]);
    }
}

#[test]
fn numbered_notes_do_not_displace_a_checklist() {
    let after = "# Tasks\n- [ ] A\n## Strategy\n1. Think";
    check(after, &["1 sonnet A <- "]);
    check_warnings(after, &[(Cause::LooksLikeTask, &[4])]);
    check("# Tasks\n1. Read me\n## Phase 1\n- [ ] T001 A", &["T001 sonnet A <- "]);
}

#[test]
fn what_is_in_no_task_is_named_by_its_line() {
    use Cause::*;
    for (markdown, cause, line) in [
        ("## Tasks\n1. A\n## Later\n- [ ] B", OpenItem, 4),
        ("- [ ] B\n### Task 1: A", OpenItem, 1),
        ("> - [ ] B\n\n- [ ] A", OpenItem, 1),
        ("<details>\n- [ ] B\n</details>\n\n- [ ] A", OpenItem, 2),
        ("- [x] Z\n-[ ] B\n- [ ] A", OpenItem, 2),
        ("## Tasks\n- B\n\n1. A", LooksLikeTask, 2),
        ("## Tasks\n1. A\n## Tasks for the client\n1. B", LooksLikeTask, 4),
        ("## One\n1. [model: opus] A\n## Two\n2. B", LooksLikeTask, 4),
        ("### Task zero\n### Task 1: A", LooksLikeTask, 1),
        ("### Task 1: A\n### Details\nUse UTC.\n### Task 2: B", TextAmongTasks, 3),
        ("### Task 1: A\n### Details\n```\ncode\n```\n## Risks\nNone.", TextAmongTasks, 2),
        ("## Tasks\n1. A\n#### Details\nUse UTC.", TextAmongTasks, 4),
        ("### Task 1: A\n<!--\n### Task 2: B\n", TaskInCode, 3),
        ("## Tasks\n1. A\n```\n2. B", OpenFence, 3),
    ] {
        check_warnings(markdown, &[(cause, &[line])]);
    }
    check_warnings("## Phase 1\n### Task 1: A\n## Phase 2\n### Task 2: B\n## Risks\nNone.", &[]);
}

#[test]
fn a_quoted_file_with_fences_and_headings_stays_in_its_task() {
    for (outer, inner) in [("markdown", "sh"), ("md", ""), ("", "sh")] {
        let quote = format!(
            "```{outer}\n# Tool\n\n```{inner}\n# list\nls\n```\n\n## Usage\n\n- [ ] Try it\n```"
        );
        for [first, second] in [["### Task 1: A", "### Task 2: B"], ["- [ ] A", "- [ ] B"]] {
            let tasks = [first, second].map(|title| format!("{title}\n\n{quote}\n\nThen commit."));
            assert_eq!(texts(&tasks.join("\n\n")), tasks);
            check_warnings(&tasks.join("\n\n"), &[]);
        }
    }
}

/// The plan of `now` for a run that has work on the first `worked_on` tasks of `before`.
fn resumed(before: &str, worked_on: usize, now: &str) -> Plan {
    let earlier = |(place, Task { id, title, text, .. })| Earlier {
        id,
        title,
        text,
        has_work: place < worked_on,
    };
    let before = tasks(&Document::parse(before)).unwrap().into_iter().enumerate().map(earlier);
    read(&Document::parse(now), &before.collect::<Vec<_>>()).unwrap()
}

fn outline(plan: &Plan) -> Vec<String> {
    plan.tasks.iter().map(|task| format!("{} {}", task.id, task.text)).collect()
}

#[test]
fn ticks_change_only_tasks_that_have_not_begun() {
    let before = "- [ ] A\n  - [ ] a\n  - [ ] b\n- [ ] B\n  - [ ] c\n- [ ] C";
    let plan = resumed(before, 1, "- [x] A\n  - [X] a\n  - [ ] b\n- [ ] B\n  - [x] c\n- [x] C");
    assert_eq!(
        outline(&plan),
        ["task_1 - [ ] A\n  - [ ] a\n  - [ ] b", "task_2 - [ ] B\n  - [x] c"]
    );
    assert_eq!(plan.warnings, [Warning { cause: Cause::TickedUnfinished, lines: vec![6] }]);
}

#[test]
fn an_unticked_step_or_any_other_edit_is_a_change() {
    let before = "- [ ] A\n  - [x] a";
    for now in ["- [ ] A\n  - [ ] a", "- [ ] A", "- [ ] A\n  - [x] a\n  - b", "- [ ] Z\n  - [x] a"]
    {
        assert_eq!(outline(&resumed(before, 1, now)), [format!("task_1 {now}")]);
    }
}

#[test]
fn an_inserted_item_takes_no_other_id() {
    let plan = resumed("- [ ] A\n- [ ] B", 2, "- [ ] New\n- [ ] A\n- [ ] B");
    assert_eq!(outline(&plan), ["task_1_new - [ ] New", "task_1 - [ ] A", "task_2 - [ ] B"]);
}

#[test]
fn a_task_that_an_earlier_release_ended_elsewhere_is_not_repeated() {
    let resumed = |text: &str, now: &str| {
        let (id, title) = ("task_1".to_owned(), "A".to_owned());
        let earlier = Earlier { id, title, text: text.to_owned(), has_work: true };
        read(&Document::parse(now), &[earlier]).unwrap()
    };
    let cut = "### Task 1: A\n```md\n```sh\nls\n```";
    let plan = resumed(cut, &format!("{cut}\n## Usage\n```"));
    assert_eq!(outline(&plan), [format!("task_1 {cut}")]);
    assert_eq!(plan.warnings, [Warning { cause: Cause::BegunWithoutEnd, lines: vec![6] }]);

    let list = "- [ ] A\n- [-] B";
    assert_eq!(outline(&resumed(list, list)), [format!("task_1 {list}"), "task_2 - [-] B".into()]);
}
