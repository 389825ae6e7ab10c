//! `examples/code-review`.

use serde_json::json;

use crate::support::model_server::{ModelServer, Reply, Request};
use crate::support::{Project, repository};

const PAGE: &str = "\
# Code review

Files: 3. Findings: 2.

## Severity: high

- `lib/b.rs:1` `<b>panics</b>`

## Severity: low

- `a.py:1` `slow`
";

/// Reads the file, which holds `SEVERITY PROBLEM`. Its first answer breaks the schema.
fn reviewer(request: &Request) -> Reply {
    let file = request.prompt.split_once("Review the file `").unwrap().1.split('`').next();
    let [read] = &request.results[..] else { return Reply::call("read", json!({ "path": file })) };
    let line = if request.prompt.starts_with("STRICT") { 1 } else { 0 };
    let findings = read.content.trim().trim_start_matches("1\t").split_once(' ').map(
        |(severity, problem)| json!({ "file": file, "line": line, "severity": severity, "problem": problem }),
    );
    Reply::text(json!({ "findings": Vec::from_iter(findings) }).to_string())
}

fn review(project: &Project) -> String {
    let server = ModelServer::start(reviewer);
    let plan = repository().join("examples/code-review/plan.yaml");
    let args = ["run", plan.to_str().unwrap(), "-i", "folder=src"];
    project.use_model(&server).planbox(&args).exits(0).read("artefacts/findings.md")
}

#[test]
fn it_merges_the_findings_of_each_source_file() {
    let project = Project::new();
    project.write("src/a.py", "low slow").write("src/lib/b.rs", "high <b>panics</b>");
    project.write("src/c.go", "sound").write("src/notes.txt", "high prose");
    assert_eq!(review(&project), PAGE);
}

#[test]
fn a_folder_without_source_files_has_no_findings() {
    let page = review(Project::new().write("src/notes.txt", "high prose"));
    assert_eq!(page, "# Code review\n\nFiles: 0. Findings: 0.\n");
}
