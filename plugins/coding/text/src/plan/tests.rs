use super::*;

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
    check(list, &["1 sonnet A <- ", "2 opus B <- 1"]);
    assert!(tasks(&Document::parse(list)).unwrap()[0].is_done);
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
    let texts: Vec<_> =
        tasks(&Document::parse(plan)).unwrap().into_iter().map(|it| it.text).collect();
    let both = "- both (Tasks\n  1, 2)";
    assert_eq!(
        texts,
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
