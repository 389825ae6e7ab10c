//! `plugin list` and `plugin inspect`.

use crate::support::expect::assert_fits;
use crate::support::probe::install_with;
use crate::support::{Project, assert_has};

#[test]
fn list_has_every_built_in_and_what_hides_one() {
    let project = Project::new();
    install_with(&project, "plugins/mine", "probe", "[policies.retry]\ndescription = \"My\\nown\"");
    project.write("plugins/broken.wasm", "no component");
    let listed = project.planbox(&["plugin", "list", "--json"]).exits(0).says("`broken`").result();
    let find = |role: &str, name: &str| {
        let mut all = listed.as_array().unwrap().iter();
        all.find(|it| it["role"] == role && it["name"] == name).expect(name)
    };
    for (role, names) in [
        ("skill", "mock-emit read-file write-file glob grep template"),
        ("validator", "rst_directive codelinks_comment yaml_map json_obj json_schema regex"),
        ("policy", "skip_dependents abort_plan backoff"),
        ("helper", "flatten unique keys split_strategy to_papyrus_seeds to_files_flat"),
        ("helper", "to_id_requests by_stem with_entry_point"),
    ] {
        for name in names.split(' ') {
            assert_fits(find(role, name), "{origin: built-in, description: …., hides: []}");
        }
    }
    assert_fits(find("policy", "retry"), "{origin: …/plugins/mine, hides: [built-in]}");

    let table = project.planbox(&["plugin", "list"]).exits(0).stdout;
    let rows = table.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ") + "\n");
    assert_has(String::from_iter(rows), "\npolicy retry plugins/mine My own\n");
}

#[test]
fn inspect_describes_a_name_in_each_of_its_roles() {
    let project = Project::new();
    let inspect = |name| project.install("probe").planbox(&["plugin", "inspect", name]);
    assert_fits(
        &inspect("json_obj").exits(0).result(),
        "
        - name: json_obj
          role: validator
          origin: built-in
          digest: 'sha256:…'
          extension: json
          requests: []
          limits: {cpu_time: 30s}
          input_schema: {properties: {required_keys: {type: array}}}
        ",
    );
    assert_fits(
        &inspect("probe").exits(0).result(),
        "
        - {role: skill, runs_bundles: true, origin: …/plugins/probe.wasm}
        - {role: validator, captures_baseline: true, requests: ['read:*', 'write:*', 'run:*']}
        - {role: policy}
        - {role: helper}
        ",
    );
    assert_eq!(inspect("plugins/probe.wasm").exits(0).result()[0]["name"], "modest-probe");
    inspect("porbe").exits(2).says("did you mean `probe`?");
    inspect("./plugins").exits(2).says("no folder with a plugin.toml");
}
