//! Markdown plans that other people wrote. What each states is read here with plain text search.

use std::fs;

use serde_json::Value;

use crate::support::{Project, assert_has, shared};

/// The plan's text, and its tasks. They are the same with CRLF, a byte order mark or both.
fn import(name: &str) -> (String, Vec<Value>) {
    let (project, folder) = (Project::new(), shared("data/plans-md"));
    let file = format!("{name}-plan.md");
    let text = fs::read_to_string(folder.join(&file)).unwrap().replace("\r\n", "\n");
    if let Ok(prd) = fs::read(folder.join(format!("{name}-prd.md"))) {
        project.write(format!("{name}-prd.md"), prd);
    }
    let import =
        |text: &str| project.write(&file, text).planbox(&["import", &file]).exits(0).result();
    let (plan, crlf) = (import(&text), text.replace('\n', "\r\n"));
    for variant in [format!("\u{feff}{text}"), format!("\u{feff}{crlf}"), crlf] {
        assert_eq!(import(&variant), plan);
    }
    project.planbox(&["check", &file]).exits(0);
    let tasks = plan["tasks"].as_array().unwrap().iter();
    (text, tasks.filter(|task| task["skill"] == "execute-task").cloned().collect())
}

fn tier(line: &str) -> String {
    line.to_lowercase().split_once("[model: ").unwrap().1.split(']').next().unwrap().to_owned()
}

#[test]
#[ignore = "reads ../shared/data"]
fn numbered_lists_import_with_their_tiers_dependencies_and_tests() {
    for (name, count) in [("tian-close-ui", 8), ("tian-file-tree", 10)] {
        let (text, tasks) = import(name);
        let tiers: Vec<_> =
            text.lines().filter(|it| it.contains(". **[model: ")).map(tier).collect();
        let stated: Vec<_> =
            text.lines().filter_map(|it| it.trim().strip_prefix("- Depends on: ")).collect();
        assert_eq!([tasks.len(), tiers.len(), stated.len()], [count; 3]);

        for (index, task) in tasks.iter().enumerate() {
            let number = index + 1;
            assert_eq!([&task["id"], &task["model"]], [&format!("task_{number}"), &tiers[index]]);
            let stated = stated[index].split(", ").filter(|it| *it != "—");
            let mut expected: Vec<_> = stated.map(|it| format!("task_{it}")).collect();
            let previous = if index == 0 { "approve".to_owned() } else { format!("task_{index}") };
            expected.extend(Some(previous).filter(|it| !expected.contains(it)));
            assert_eq!(task["depends_on"], Value::from(expected));

            let own = task["inputs"]["text"].as_str().unwrap();
            for test in text.lines().filter(|it| it.starts_with("- **") && it.contains("** (task "))
            {
                assert_eq!(
                    own.contains(test),
                    test.contains(&format!("(task {number})")),
                    "{test}"
                );
            }
            for section in ["approach", "types", "requirements"] {
                assert!(task["inputs"][section].as_str().unwrap().len() > 500, "{name} {section}");
            }
        }
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn headings_import_with_their_tiers_and_steps() {
    for (name, count) in [("splitsmith", 8), ("remempalace", 33)] {
        let (text, tasks) = import(name);
        let headings: Vec<_> = text.lines().filter(|line| line.starts_with("### Task ")).collect();
        assert_eq!([tasks.len(), headings.len()], [count; 2]);
        for (task, heading) in tasks.iter().zip(headings) {
            let number = heading["### Task ".len()..].split(':').next().unwrap();
            let id = format!("task_{}", number.to_lowercase().replace('.', "_"));
            assert_eq!([&task["id"], &task["model"]], [&id, &tier(heading)]);

            let own = task["inputs"]["text"].as_str().unwrap().replace("$${", "${");
            assert!(own.starts_with(heading) && own.matches("\n### Task ").count() == 0, "{id}");
            let section = text.split_once(heading).unwrap().1.split("\n### Task ").next().unwrap();
            section
                .lines()
                .filter(|it| it.starts_with("- [ ] "))
                .for_each(|it| assert_has(&own, it));
        }
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn a_checklist_imports_with_its_own_ids_and_not_as_its_numbered_notes() {
    let text = fs::read_to_string(shared("data/checklists/spec-kit-tasks-template.md")).unwrap();
    let items: Vec<_> = text.lines().filter(|line| line.starts_with("- [ ] ")).collect();
    for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let project = Project::new();
        let plan =
            project.write("tasks.md", text).planbox(&["import", "tasks.md"]).exits(0).result();
        let [_approve, tasks @ .., _review] = &plan["tasks"].as_array().unwrap()[..] else {
            panic!("{plan}")
        };
        assert_eq!([tasks.len(), items.len()], [34; 2]);
        for ((task, item), place) in tasks.iter().zip(&items).zip(1..) {
            let id = match &item["- [ ] ".len()..][..4] {
                "TXXX" => format!("task_{place}"),
                written => format!("task_{}", written.to_lowercase()),
            };
            assert_eq!(task["id"], id);
            assert!(task["inputs"]["text"].as_str().unwrap().starts_with(item), "{id}");
        }
        assert_eq!(tasks[13]["depends_on"], Value::from(["task_t012", "task_t013"]));
    }
}
