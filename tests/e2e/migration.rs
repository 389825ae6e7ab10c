//! `examples/migration`.

use serde_json::json;

use crate::support::model_server::{ModelServer, Reply, Request};
use crate::support::{Project, assert_has, repository};

/// The last loses the quotes around the name.
const EDITS: [(&str, &str, &str); 3] = [
    (
        "shop/prices.py",
        r#""$%d.%02d" % divmod(cents, 100)"#,
        r#"f"${cents // 100}.{cents % 100:02d}""#,
    ),
    (
        "shop/orders.py",
        r#""%-8s%3d %s" % (name, count, price(count * cents))"#,
        r#"f"{name:<8}{count:3d} {price(count * cents)}""#,
    ),
    (
        "shop/labels.py",
        r#""%r, %.0f%% off" % (name, discount * 100)"#,
        r#"f"{name}, {discount:.0%} off""#,
    ),
];

fn sample(path: &str) -> String {
    std::fs::read_to_string(repository().join("examples/migration/sample").join(path)).unwrap()
}

fn editor(request: &Request) -> Reply {
    let is_asked = |path: &str| request.prompt.contains(&format!("Edit `{path}`"));
    let (path, old, new) = EDITS.into_iter().find(|(path, ..)| is_asked(path)).unwrap();
    if request.results.is_empty() {
        Reply::call("write", json!({ "path": path, "content": sample(path).replace(old, new) }))
    } else {
        Reply::text("Done.")
    }
}

#[test]
#[ignore = "needs python3"]
fn only_edits_that_pass_the_tests_reach_the_folder() {
    let (project, server) = (Project::new(), ModelServer::start(editor));
    for path in EDITS.map(|it| it.0).into_iter().chain(["tests/__init__.py", "tests/test_shop.py"])
    {
        project.write(path, sample(path));
    }
    project.script(project.home.join("bin/python3"), r#"exec /usr/bin/python3 "$@""#);
    let plan = repository().join("examples/migration/plan.yaml");
    let grants = ["--allow", "run:python3", "--allow", "write:shop/**"];
    let args = [&["run", plan.to_str().unwrap(), "-i", "folder=."], &grants[..]].concat();
    let ran = project.use_model(&server).planbox(&args).exits(1);

    assert_has(ran.task("migrate")["reason"].as_str().unwrap(), "1 of 3 instances");
    let [prices, orders, (labels, _, bad)] = EDITS;
    for (path, _, new) in [prices, orders] {
        assert_has(project.read(path), new);
    }
    assert_eq!(project.read(labels), sample(labels));
    let diff = project.planbox(&["diff", "last", "migrate[0]"]).exits(0).stdout;
    assert_has(&diff, "# migrate[0]: not landed");
    assert_has(&diff, bad);
}
