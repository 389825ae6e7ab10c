//! Workers give what `--local` gives, and leave the same workspace.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::farm::{EDITS, Farm, GRANTS, OwnTemporal, lines};
use crate::languages;
use crate::support::model_server::{KEY, Protocol};
use crate::support::{Ran, assert_has};

/// Each task's and instance's status and output.
fn results(farm: &Farm, ran: &Ran) -> Value {
    let report = ran.report();
    let of = |(id, task): (&String, &Value)| {
        let instances = task["foreach_instances"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["status"].clone());
        let output = farm.planbox(&["output", ran.workspace().to_str().unwrap(), id]).stdout;
        (id.clone(), json!([task["status"], Vec::from_iter(instances), output]))
    };
    report["tasks"].as_object().unwrap().iter().map(of).collect()
}

fn workers_of(ran: &Ran) -> BTreeSet<String> {
    let named = lines(ran, "attempt_ended")
        .into_iter()
        .flat_map(|it| it["notes"]["workers"].as_array().cloned())
        .flatten();
    named.map(|name| name.as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs .ci/servers, .ci/toolchains and the `workers` feature"]
fn a_fan_out_with_a_python_validator_and_a_setup_is_the_same_on_three_workers() {
    let (farm, author) = (Farm::editing(7).on_s3(), languages::equipped());
    author.plugin("new mine --role validator --lang python").exits(0);
    author.plugin("build mine").exits(0);
    for file in ["plugin.toml", "plugin.wasm"] {
        farm.write(
            format!("plugins/mine/{file}"),
            fs::read(author.root.join("plugins/mine").join(file)).unwrap(),
        );
    }
    farm.sh("echo /plugins/ >> .gitignore; git commit -qam Ignore");
    let setup = "[isolation]\nsetup = ['sh', '-c', 'mkdir -p made; echo grep > made/tool']\n";
    farm.tasks(
        "
  - {id: files, skill: glob, inputs: {pattern: 'src/*'}, isolate: false}
  - id: edit
    foreach: ${files}
    prompt: ${item}
    verify: sh -c '$(cat made/tool) -qx 01 \"$0\"' ${item}
    expected_output_schema: mine
    schema_context: {marker: src/3}
    retry_on_validation_fail: 0
    max_failed: 1
  - id: sum
    run: sh -c 'cat src/* | tee sum; cat \"$0\"' ${workspace}/artefacts/edit/0.txt
    depends_on: [edit]",
    );
    let _workers = ["a", "b", "c"].map(|name| farm.worker(name).started());
    let remote = farm.configure_with(setup).run(&[]).exits(0);
    let tree = farm.sh("git status --porcelain; git diff; cat sum; git checkout -q .; rm sum");
    assert_eq!(workers_of(&remote), ["a", "b", "c"].map(str::to_owned).into());
    assert_has(&remote.task("edit")["foreach_instances"][3]["reason"], "line 1 holds src/3");

    farm.configure(&format!("{GRANTS}\n{}{setup}", farm.model.tier("sonnet", Protocol::Chat)));
    let local = farm.run(&["--local"]).exits(0);
    assert_eq!(farm.sh("git status --porcelain; git diff; cat sum"), tree);
    assert_eq!(results(&farm, &local), results(&farm, &remote));
    assert_eq!(results(&farm, &local)["sum"][2], "01\n01\n01\n0\n01\n01\n01\nEdited src/0.");
    assert_eq!(workers_of(&local), BTreeSet::new());
}

const AGENT: &str = r#"
[ "$PLANBOX_PLUGIN" = implement ] || { cat > /dev/null; echo 'Verdict: PASS'; exit; }
name=$(sed -n 's/^# Task: .*Add \([a-z]*\).*/\1/p')
mkdir -p tests
echo "test -e $name.txt" > "tests/$name.sh"; git add -A; git commit -qm "test: $name"
echo "$name" > "$name.txt"; git add -A; git commit -qm "feat: $name"
echo 'Status: DONE'
"#;

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_parallel_markdown_plan_is_the_same_on_three_workers_and_keeps_a_committed_secret() {
    let farm = Farm::editing(1);
    let tier = |name| {
        format!("[models.{name}]\nbackend = 'command'\ncommand = {}\n", json!(["sh", "-c", AGENT]))
    };
    let config = format!("{GRANTS}\n{}", ["haiku", "sonnet", "opus"].map(tier).concat());
    farm.write(
        "plan.md",
        ["one", "two", "three", "four"]
            .map(|it| format!("- [ ] Add {it}\n  - Depends on: none\n"))
            .concat(),
    );
    farm.write(
        "test.sh",
        "for test in tests/*.sh; do [ ! -e $test ] || (. ./$test) || exit 1; done\n",
    );
    farm.write(".env", "PASSWORD=committed-secret\n").sh("git add -A; git commit -qm Plan");
    let _workers = ["a", "b", "c"].map(|name| farm.worker_with(name, &config).started());
    let run = |more: &[&str]| {
        let inputs =
            ["parallel=true", "test_command=sh test.sh", &format!("runs_on={}", farm.label)];
        let args =
            [&["run", "plan.md", "--yes"], &*inputs.map(|it| ["-i", it]).concat(), more].concat();
        let ran = farm.planbox(&args).exits(0);
        // Commits have other ids, since they have other times.
        let results = Vec::from_iter(
            results(&farm, &ran).to_string().split(|c: char| !c.is_alphanumeric()).map(|word| {
                if word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit()) {
                    "ID"
                } else {
                    word
                }
                .to_owned()
            }),
        );
        (ran, results.join(" "), farm.sh("git log --format='%an %s' | sort; git rev-parse HEAD^{tree}; git status --porcelain"))
    };
    let (remote, on_workers, history) = run(&[]);
    assert!(workers_of(&remote).len() > 1);
    assert_eq!(
        farm.sh("git show HEAD:.env; git reset -q --hard HEAD~8; git log -1 --format=%s"),
        "PASSWORD=committed-secret\nPlan"
    );
    farm.configure(&config);
    let (_, locally, local_history) = run(&["--local"]);
    assert_eq!((on_workers, history), (locally, local_history));
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn groups_loops_and_bundled_files_work_on_workers() {
    let farm = Farm::editing(1);
    farm.write("skills/shout/SKILL.md", "---\nname: shout\ndescription: Edits\n---\nsrc/0\n");
    farm.write(
        "plan.yaml",
        format!(
            "version: 2
tasks:
  - id: grow
    runs_on: {}
    repeat: {{until: '${{count}} == \"2\"', max: 3}}
    tasks:
      - {{id: add, run: sh -c 'echo $TOKEN. >> list'}}
      - {{id: count, run: sh -c 'printf %s $(wc -l < list)', depends_on: [add]}}
  - {{id: shout, runs_on: {0}, skill: shout, inputs: {{}}}}",
            farm.label.to_uppercase()
        ),
    );
    let _worker = farm.worker("a").started();
    let ran = farm.run(&[]).exits(0);
    assert_eq!((farm.read("list").lines().count(), &*farm.read("src/0")), (2, "01\n"));
    assert_eq!(ran.task("shout")["attempts"][0]["workers"], json!(["a"]));
    farm.planbox(&["replay", "last"]).exits(0);
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn no_secret_leaves_its_machine_and_the_workspace_needs_no_server() {
    let mut farm = Farm::editing(1);
    let mut temporal = OwnTemporal::serve(&mut farm);
    farm.write(".env", "A=committed-secret\n")
        .write("keys/.ssh/id", "committed-secret-2\n")
        .sh("git add -A; git commit -qm Secrets");
    farm.write("private.pem", "uncommitted-secret\n")
        .write("made/ignored", "ignored-content\n")
        .install("probe");
    let reusable = "\n  - {id: count, skill: grep, inputs: {pattern: made, path: .gitignore}}";
    farm.tasks(&format!(
        "{EDITS}{reusable}
  - {{id: look, run: sh -c 'ls -A . keys made; git show HEAD:.env; git log -p; env; true'}}
  - id: token
    skill: probe
    inputs: {{steps: [{{env: TOKEN}}, {{env: AWS_SECRET_ACCESS_KEY}}]}}"
    ));
    let worker = farm.worker("a").started();
    let ran = farm.run(&[]).exits(0);
    assert_has(ran.read("artefacts/token.txt"), "[secret TOKEN]");
    let seen = ran.read("artefacts/look.txt");
    assert!(
        !["committed-secret", "private.pem", "ignored", "tester-secret"]
            .iter()
            .any(|it| seen.contains(it)),
        "{seen}"
    );
    assert_eq!(farm.sh("cat .env private.pem"), "A=committed-secret\nuncommitted-secret");

    let plan = farm.read("plan.yaml");
    farm.tasks(" [{id: holds, run: sh -c 'echo the-coordinators-token'}]")
        .run(&["--workspace", "made/run"])
        .exits(3)
        .says("hold the value of `TOKEN`");
    farm.write("plan.yaml", plan);

    let stored = String::from_iter(
        farm.objects()
            .iter()
            .map(|it| String::from_utf8_lossy(&fs::read(it).unwrap()).into_owned()),
    );
    assert!(stored.contains("Edited src/0.") && temporal.holds("planbox.dispatch"));
    for secret in [KEY, "the-coordinators-token", "the-workers-token", "tester-secret"] {
        assert!(
            !stored.contains(secret) && !temporal.holds(secret) && !ran.holds(secret),
            "{secret}"
        );
    }
    // Packs are compressed, so ask git what has arrived.
    let objects = format!(
        "for store in {}/cache/planbox/workers/1/projects/*/copies/*/store; do git -C $store cat-file --batch-all-objects --batch; done",
        worker.machine.home.display()
    );
    let arrived = farm.sh(&objects);
    assert!(
        arrived.contains("/plan.yaml")
            && !arrived.contains("committed-secret")
            && !arrived.contains("ignored-content")
    );

    temporal.kill();
    assert_has(farm.planbox(&["show", "edit[0]"]).exits(0).stdout, "worker: a");
    farm.planbox(&["show", "--html", "made/page.html"]).exits(0);
    farm.planbox(&["replay", "last"]).exits(0);
    farm.tasks(reusable)
        .configure_with("patience = '1s'")
        .run(&["--reuse", "last"])
        .exits(0)
        .says("1 instance reused");
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn text_that_equals_a_granted_variable_arrives_unchanged_or_is_said_to_be_masked() {
    let mut farm = Farm::editing(1);
    farm.write("words", "the-workers-token").sh("git add words; git commit -qm Words");
    let _worker = farm.worker("a").started();
    farm.tasks(" [{id: a, skill: grep, inputs: {pattern: token, path: words}}]");
    let ran = farm.run(&[]).exits(0).says("the worker's value of `TOKEN`, which is masked");
    assert_has(ran.read("artefacts/a.txt"), "[secret TOKEN]");

    farm.project.set_variable("TOKEN", "the-workers-token");
    assert_has(farm.run(&[]).exits(0).read("artefacts/a.txt"), "the-workers-token");
}
