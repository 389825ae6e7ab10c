//! `examples/mend-tests`, `examples/review-diff` and `examples/deploy`, with their READMEs' grants.

use serde_json::json;

use super::lab::{assert_endings, commit};
use crate::support::model_server::{ModelServer, Reply, Request};
use crate::support::probe::allowing;
use crate::support::{Project, Ran, assert_has, repository};

/// An example is there to be copied, so it must get no warning.
#[track_caller]
fn run_example(project: &Project, name: &str, grants: &[&str], args: &[&str]) -> Ran {
    let plan = repository().join("examples").join(name).join("plan.yaml");
    let ran =
        project.planbox(&[&["run", plan.to_str().unwrap()], &allowing(grants)[..], args].concat());
    assert_eq!(ran.report()["warnings"], json!([]));
    ran
}

const DASHED: &str = r#"printf '%s\n' "$1" | tr ' ' -"#;
const MENDED: &str = r#"printf '%s\n' "$1" | tr ' A-Z' '\055a-z'"#;

/// Has the model write what `edit` gives for its prompt.
fn mend(
    edit: impl Fn(&str) -> (&'static str, &'static str) + Send + Sync + 'static,
) -> (Project, ModelServer, Ran) {
    let server = ModelServer::start(move |request| {
        let (path, content) = edit(&request.prompt);
        match request.turn {
            0 => Reply::call("write", json!({ "path": path, "content": content })),
            _ => Reply::text("Done."),
        }
    });
    let project = Project::new();
    project.copy_in("examples/mend-tests/sample", ".").use_model(&server);
    let ran = run_example(&project, "mend-tests", &["run:sh", "write:src/**"], &[]);
    (project, server, ran)
}

#[test]
fn mend_tests_goes_round_until_they_pass_and_then_calls_no_model() {
    let (project, server, ran) =
        mend(|prompt| ("src/slug.sh", if prompt.contains("two_words") { DASHED } else { MENDED }));
    assert_eq!(ran.exits(0).task("mend")["children"].as_array().unwrap().len(), 3);
    assert_eq!((project.read("src/slug.sh").as_str(), server.requests().len()), (MENDED, 4));

    run_example(&project, "mend-tests", &["run:sh", "write:src/**"], &[]).exits(0);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn mend_tests_lands_neither_half_a_mend_nor_an_edit_of_the_tests() {
    for edit in [("src/slug.sh", DASHED), ("test.sh", "exit 0")] {
        let (project, _server, ran) = mend(move |_| edit);
        assert_eq!(ran.exits(1).task("mend")["children"].as_array().unwrap().len(), 5);
        for path in ["src/slug.sh", "test.sh"] {
            let sample = repository().join("examples/mend-tests/sample").join(path);
            assert_eq!(project.read(path), project.read(sample));
        }
    }
}

/// Names the areas that the diff's new lines name. Only the reviewer of security finds something.
fn reviewer(request: &Request) -> Reply {
    let prompt = &request.prompt;
    let reply = if prompt.starts_with("Which areas") {
        let areas = ["security", "api"].into_iter().filter(|it| prompt.contains(&format!("+{it}")));
        json!({ "areas": Vec::from_iter(areas) })
    } else if prompt.contains("leaked secrets") && prompt.contains("+security") {
        json!({ "findings": [{ "file": "code.txt", "problem": "leaks" }] })
    } else {
        json!({ "findings": [] })
    };
    Reply::text(reply.to_string())
}

#[test]
fn review_diff_runs_only_the_reviewers_that_the_diff_needs() {
    let security = "\n## Security\n\n- `code.txt` `leaks`\n";
    let api = "\n## API\n\nNo findings.\n";
    for (added, calls, sections) in [
        ("", 0, String::new()),
        ("typo\n", 1, String::new()),
        ("api\n", 2, api.to_owned()),
        ("security\n", 2, security.to_owned()),
        ("security\napi\n", 3, format!("{security}{api}")),
    ] {
        let (project, server) = (Project::new(), ModelServer::start(reviewer));
        commit(project.write("code.txt", "start\n"), "Start");
        project.write("code.txt", format!("start\n{added}")).use_model(&server);
        let ran = run_example(&project, "review-diff", &["run:git diff"], &[]).exits(0);
        assert_eq!(ran.result()["outputs"], json!({ "review": format!("# Review\n{sections}") }));
        assert_eq!(server.requests().len(), calls, "{added}");
    }
}

#[test]
fn deploy_acts_only_on_a_yes_and_notifies_once_however_it_ends() {
    for (target, answer, code, ending, notification) in [
        ("staging", "yes", 0, "completed", "deployment to staging: completed\n"),
        ("staging", "no", 0, "skipped condition", "deployment to staging: skipped"),
        ("moon", "yes", 1, "failed", "there is no target moon"),
    ] {
        let too_soon = Reply::call("run", json!({ "argv": ["sh", "deploy.sh", "staging"] }));
        let (project, server) =
            (Project::new(), ModelServer::replying([too_soon, Reply::text("Adds a page.")]));
        commit(project.copy_in("examples/deploy/sample", "."), "Start");
        commit(project.write("page.html", "Hello"), "Add the page");
        let grants = ["run:git log", "run:sh deploy.sh", "run:sh notify.sh"];
        let input = format!("target={target}");
        let paused =
            run_example(project.use_model(&server), "deploy", &grants, &["-i", &input]).exits(3);
        let question = format!("Adds a page.\n\nDeploy to {target}?");
        assert_eq!(paused.result()["questions"][0]["text"], question);
        assert!(!project.root.join("notifications.txt").exists());

        let ran = project.resume(&["--answer", &paused.answer("approve", answer)]).exits(code);
        let before = "commits: completed, summary: completed, approve: completed";
        assert_endings(
            &ran.report(),
            &format!("{{{before}, deploy: {ending}, notify: completed}}"),
        );
        assert_eq!(project.root.join("deployed-staging.txt").exists(), ending == "completed");
        let sent = project.read("notifications.txt");
        assert_has(&sent, notification);
        assert_eq!(sent.matches("deployment to").count(), 1);

        let [request, _] = server.requests().try_into().unwrap();
        assert_has(&request.prompt, "Add the page");
        assert_has(ran.task("summary").to_string(), "denied run:sh deploy.sh");
    }
}
