//! `validate`.

use serde_json::json;

use crate::support::Project;
use crate::support::expect::assert_fits;

#[test]
fn it_judges_standard_input_or_a_file_and_leaves_nothing_behind() {
    let project = Project::new();
    let text = "\u{feff}```json\r\n{\"a\": \"${b}\"}\r\n```\r\n";
    project.write("reply.json", text).write("keys.yaml", "required_keys: [a, '${c}']");
    let valid = json!({"valid": true, "errors": [], "parsed": {"a": "${b}"}});
    assert_eq!(
        project.planbox_with_input(&["validate", "json_obj"], text).exits(0).result(),
        valid
    );
    assert_eq!(project.planbox(&["validate", "json_obj", "reply.json"]).exits(0).result(), valid);

    let ran = project.planbox(&["validate", "json_obj", "reply.json", "--context", "keys.yaml"]);
    assert_fits(&ran.exits(1).result(), "{valid: false, errors: ['…${c}…'], parsed: null}");
    let empty = project.planbox(&["validate", "json_obj", "--json"]).exits(1);
    assert_fits(&empty.result(), "{valid: false, errors: [empty_output]}");
    assert!(!project.root.join(".pharaoh").exists());
}

#[test]
fn a_projects_own_skills_and_policies_have_no_say() {
    let project = Project::new();
    let manifest = "[skills.mock-emit]\n[policies.retry]";
    crate::support::probe::install_with(&project, "plugins/mine", "probe", manifest);
    let ran = project.planbox_with_input(&["validate", "json_obj"], r#"{"a": 1}"#).exits(0);
    assert_eq!((&ran.result()["parsed"], ran.stderr.as_str()), (&json!({"a": 1}), ""));
}

#[test]
fn what_keeps_it_from_judging_is_no_verdict() {
    let project = Project::new();
    project.write("a.json", "{}").write("binary", b"\xff\x00");
    for (args, context, said) in [
        ("json_ob a.json", "{}", "did you mean `json_obj`?"),
        ("json_obj none.json", "{}", "cannot read none.json"),
        ("json_obj binary", "{}", "not UTF-8"),
        ("json_obj a.json", "[", "context.yaml is not valid"),
        ("json_obj a.json", "[a]", "context.yaml must hold a mapping"),
        ("json_obj a.json", "{a: 1, a: 2}", "`a` twice"),
        ("json_obj a.json", "required_key: [a]", "did you mean `required_keys`?"),
        ("regex a.json", "pattern: '('", "could not be judged"),
    ] {
        let args = format!("validate {args} --context context.yaml");
        let ran = project.write("context.yaml", context).planbox(&Vec::from_iter(args.split(' ')));
        assert_eq!(ran.exits(2).says(said).stdout, "");
    }
}
