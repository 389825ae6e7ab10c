//! Pharaoh's published prompt skills and plans, unchanged but for the plans' root folder.

use std::fs;

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Reply, Request};
use crate::support::{Project, Ran, assert_has, shared};

const SKILLS: &str = "data/pharaoh/skills";
/// These run as components, and `pharaoh_checks` tests them.
const COMPILED: [&str; 5] = [
    "id-allocate",
    "id-convention-check",
    "link-completeness-check",
    "self-review-coverage-check",
    "status-lifecycle-check",
];

fn run(project: &Project, server: &ModelServer, args: &[&str]) -> Ran {
    let skills = shared(SKILLS);
    project
        .use_model(server)
        .run(&[&["--skills", skills.to_str().unwrap()], args].concat())
        .exits(0)
}

fn skill_in(request: &Request) -> &str {
    request.prompt.split_once("Follow the skill `").unwrap().1.split('`').next().unwrap()
}

#[test]
#[ignore = "reads ../shared/data"]
fn every_skill_loads_and_reaches_the_agent() {
    let folders = fs::read_dir(shared(SKILLS)).unwrap().map(|entry| entry.unwrap().path());
    let names: Vec<_> = folders
        .filter(|folder| folder.join("SKILL.md").exists())
        .map(|folder| folder.file_name().unwrap().to_str().unwrap().to_owned())
        .filter(|name| !COMPILED.contains(&name.trim_start_matches("pharaoh-")))
        .collect();
    assert_eq!(names.len() + COMPILED.len(), 71);

    let tasks = names
        .iter()
        .enumerate()
        .map(|(n, name)| json!({ "id": format!("t{n}"), "skill": name, "inputs": {} }));
    let project = Project::with_plan(&format!("tasks: {}", Value::from_iter(tasks)));
    let ran = run(&project, &ModelServer::start(|request| Reply::text(&request.prompt)), &[]);
    for (n, name) in names.iter().enumerate() {
        let text = fs::read_to_string(shared(SKILLS).join(name).join("SKILL.md")).unwrap();
        let body = text.split_once("\n---\n").unwrap().1.trim();
        assert_has(ran.read(&format!("artefacts/t{n}.txt")), &format!("<skill>\n{body}\n</skill>"));
    }
}

/// The least that each skill's dependents need.
fn agent(request: &Request) -> Reply {
    let need = |id: &str| {
        json!({
            "id": id, "title": "Export", "type": "feat", "body": "It exports.", "satisfies": [],
            "source_doc": "src/csv/writer.py", "raw_rst": format!(".. feat:: Export\n   :id: {id}"),
        })
    };
    let output = match skill_in(request) {
        "pharaoh-feat-draft-from-docs" => json!({ "feats": [need("FEAT_csv")] }),
        "pharaoh-feat-file-map" => json!({
            "feat_id": "FEAT_csv",
            "files": ["src/csv/writer.py", "src/csv/reader.py"],
            "entry_point": { "file": "src/csv/writer.py", "symbol": "write" },
        }),
        "pharaoh-req-from-code" => json!({ "reqs": [need("CREQ_1"), need("CREQ_2")] }),
        _ => json!({ "status": "pass", "findings": [] }),
    };
    Reply::text(output.to_string())
}

#[test]
#[ignore = "reads ../shared/data"]
fn the_published_plans_run_to_their_end() {
    for (plan, reviews) in [("module-1file", 2), ("module-2files", 4), ("project-full", 4)] {
        let project = Project::new();
        let text = fs::read_to_string(shared(&format!("data/plans-yaml/{plan}.yaml"))).unwrap();
        project.write("plan.yaml", text.replace("/tmp/fixture", project.root.to_str().unwrap()));
        project.write("src/csv/writer.py", "pass\n").write("src/csv/reader.py", "pass\n");
        project.write("docs/_build/needs/needs.json", r#"{"needs": {"CREQ_writer_02": {}}}"#);
        let server = ModelServer::start(agent);
        let ran = run(&project, &server, &["--lenient"]);

        assert_eq!(ran.task("quality_gate")["status"], "completed", "{plan}");
        let requests = server.requests();
        let by = |skill| requests.iter().filter(move |request| skill_in(request) == skill);
        assert_eq!(by("pharaoh-req-review").count(), reviews, "{plan}");
        let writer =
            by("pharaoh-req-from-code").find(|it| it.prompt.contains(": src/csv/writer.py"));
        let ids = "allowed_ids:\n- CREQ_writer_01\n- CREQ_writer_03\n- CREQ_writer_04\npapyrus";
        assert_has(&writer.unwrap().prompt, ids);
    }
}
