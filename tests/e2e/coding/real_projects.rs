//! `execute-task` on small projects with their real tools: in the project and isolated, with the
//! namespace and without, and as a normal user too.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::repo::*;
use crate::languages::installed;
use crate::support::Ran;
use crate::support::fake_agent::Play;

const NOBODY: u32 = 65534;
/// One for each run on a project.
const FEATURES: [&str; 4] = ["a", "b", "c", "d"];

struct Kind {
    /// Programs and folders that the project needs. It finds them in `$HOME/../tools`.
    tools: Vec<PathBuf>,
    /// Writes and builds the project.
    create: &'static str,
    test_command: &'static str,
    /// Writes the test for the feature `$name`.
    test: &'static str,
    code: &'static str,
    /// What `[isolation]` needs where there is no namespace.
    without_namespace: &'static str,
}

fn python() -> Kind {
    Kind {
        tools: vec![installed("python/bin/uv")],
        create: r#"mkdir -p src/letters; : > src/letters/__init__.py
            echo 'import letters, unittest
class Import(unittest.TestCase):
    def test(self): self.assertEqual(letters.__name__, "letters")' > test_import.py
            printf '[project]\nname = "letters"\nversion = "1"\nrequires-python = ">=3.8"
[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n' > pyproject.toml
            printf '.venv/\n__pycache__/\n' > .gitignore
            uv sync --quiet --offline --no-cache
            grep -rq "$PWD/src" .venv/lib/*/site-packages/*.pth"#,
        test_command: ".venv/bin/python -m unittest",
        test: r#"echo "from letters import $name" > test_$name.py"#,
        code: r#"echo "$name = 1" >> src/letters/__init__.py"#,
        without_namespace: "setup = ['uv', 'sync', '--offline', '--no-cache']",
    }
}

fn npm() -> Kind {
    Kind {
        tools: vec![installed("node/node_modules/semver")],
        create: r#"mkdir node_modules test; cp -R "$HOME/../tools/semver" node_modules/
            echo '{"scripts": {"test": "node --test"}}' > package.json
            echo 'exports.semver = require("semver");' > index.js
            echo 'require("..").semver.valid("1.0.0");' > test/semver.js
            echo node_modules > .gitignore"#,
        test_command: "npm test",
        test: r#"echo "require('..').$name();" > test/$name.js"#,
        code: r#"echo "exports.$name = () => {};" >> index.js"#,
        without_namespace: "carry = ['node_modules/**']",
    }
}

fn cargo() -> Kind {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let sysroot = Path::new(str::from_utf8(&sysroot).unwrap().trim());
    Kind {
        tools: vec![sysroot.join("bin"), sysroot.join("lib")],
        create: r#"cargo init --quiet --lib --name letters --vcs none; echo /target > .gitignore
            cargo test --quiet --lib"#,
        test_command: "cargo test --lib",
        test: r##"echo "#[test] fn has_$name() { $name() }" >> src/lib.rs"##,
        code: r#"echo "pub fn $name() {}" >> src/lib.rs"#,
        // `target` holds the project's path, so it cannot be carried, and a copy builds its own.
        without_namespace: "",
    }
}

fn with_submodule() -> Kind {
    Kind {
        tools: Vec::new(),
        create: r#"(cd ../outside; git init -q; echo 'has() { test -e "$1"; }' > lib.sh
             git add .; git commit -qm Library)
            git -c protocol.file.allow=always submodule --quiet add "$PWD/../outside" vendor
            mkdir tests; echo '. vendor/lib.sh; has notes.txt' > tests/notes.sh"#,
        test_command: "sh run-tests.sh",
        test: r#"echo ". vendor/lib.sh; has $name.txt" > tests/$name.sh"#,
        code: r#"echo code > $name.txt"#,
        without_namespace: "",
    }
}

/// A project of some kind, and the user whose it is.
struct Sample<'a> {
    repo: Repo,
    kind: &'a Kind,
    user: u32,
}

impl<'a> Sample<'a> {
    fn new(kind: &'a Kind, user: u32) -> Self {
        let task = |name| {
            let Kind { test, code, .. } = kind;
            let commit = |kind| format!("git add .; git commit -qm '{kind}: {name}'");
            let steps = Play::sh(&format!("name={name}")).then(test).then(&commit("test"));
            [steps.then(code).then(&commit("feat")).and(done()), pass()]
        };
        let mut repo = Repo::without_git("agent", FEATURES.into_iter().flat_map(task));
        let folder = repo.root.parent().unwrap().to_owned();
        let cache = repo.sh(r#"echo "$XDG_CACHE_HOME""#);
        let path = format!("{0}/home/bin:{0}/tools:{0}/tools/bin:/usr/bin:/bin", folder.display());
        repo.project.set_variable("PATH", &path);
        if user != current_user() {
            // The components that other tests have compiled, in a cache of this user's own.
            repo.sh(&format!("[ ! -d '{cache}' ] || cp -R '{cache}' ../cache"));
            repo.project.set_variable("XDG_CACHE_HOME", folder.join("cache").to_str().unwrap());
            repo.sh(&format!("chown -R {user}:{user} .."));
        }
        // Linked, since another user may be unable to reach the folders that they lie in.
        let planbox = PathBuf::from(env!("CARGO_BIN_EXE_planbox"));
        for tool in kind.tools.iter().chain([&planbox]).map(|tool| tool.display()) {
            repo.sh(&format!(
                "mkdir -p ../tools; cp -Rl '{tool}' ../tools || cp -R '{tool}' ../tools"
            ));
        }
        let sample = Self { repo, kind, user };
        sample
            .sh(&format!("git init -q\n{}\ngit add .; git commit -qm Start", kind.create))
            .exits(0);
        sample
    }

    fn sh(&self, script: &str) -> Ran {
        let mut shell = self.repo.program("/bin/sh");
        if self.user != current_user() {
            shell.uid(self.user).gid(self.user);
        }
        self.repo.wait(shell.args(["-ec", script]).spawn().unwrap())
    }

    fn execute(&self, is_isolated: bool, isolation: &str) -> Ran {
        let Kind { test_command, .. } = self.kind;
        let inputs =
            json!({ "arguments": "Add | Add | none | none", "test_command": test_command });
        let task =
            json!({ "id": "t", "skill": "execute-task", "isolate": is_isolated, "inputs": inputs });
        let plan =
            json!({ "name": "n", "version": 1, "project_root": self.repo.root, "tasks": [task] });
        self.repo.write("../plan.yaml", plan.to_string());
        self.repo.isolation(isolation);
        let program = test_command.split(' ').next().unwrap();
        self.sh(&format!("planbox run ../plan.yaml --allow run:{program} --allow run:uv"))
    }
}

fn current_user() -> u32 {
    tempfile::tempfile().unwrap().metadata().unwrap().uid()
}

/// The one who runs the tests, and a normal one if that is root.
fn users() -> Vec<u32> {
    if current_user() == 0 { vec![0, NOBODY] } else { vec![current_user()] }
}

fn goes_from_red_to_green(kind: &Kind) {
    let own_path = format!("same_path = false\n{}", kind.without_namespace);
    for user in users() {
        let sample = Sample::new(kind, user);
        // Without the namespace, the first two runs would test nothing that the others do not.
        sample.sh("unshare --user --map-root-user --mount true").exits(0);
        let modes = [(false, ""), (true, ""), (false, &*own_path), (true, &*own_path)];
        for (name, (is_isolated, isolation)) in FEATURES.into_iter().zip(modes) {
            let ran = sample.execute(is_isolated, isolation).exits(0);
            assert_has_all(&ran.read("artefacts/t.txt"), &["used:** 0/3", "**Tests:** red at"]);
            let state = sample.sh("git log -2 --format=%s; git status --porcelain").stdout;
            assert_eq!(state, format!("feat: {name}\ntest: {name}\n"));
        }
        sample.sh(kind.test_command).exits(0);
    }
}

#[test]
#[ignore = "needs .ci/toolchains and user namespaces"]
fn python_with_an_editable_virtual_environment() {
    goes_from_red_to_green(&python());
}

#[test]
#[ignore = "needs .ci/toolchains and user namespaces"]
fn npm_with_node_modules() {
    goes_from_red_to_green(&npm());
}

#[test]
#[ignore = "needs .ci/toolchains and user namespaces"]
fn cargo_with_a_warm_target() {
    goes_from_red_to_green(&cargo());
}

#[test]
#[ignore = "needs user namespaces"]
fn a_project_with_a_submodule() {
    goes_from_red_to_green(&with_submodule());
}

#[test]
#[ignore = "needs .ci/toolchains"]
fn an_editable_install_without_the_namespace_stops_before_any_model_is_paid() {
    let kind = python();
    for user in users() {
        let sample = Sample::new(&kind, user);
        for carry in ["", "'.venv/**'"] {
            for is_isolated in [false, true] {
                let isolation = format!("same_path = false\ncarry = [{carry}]");
                let reason =
                    sample.execute(is_isolated, &isolation).exits(1).task("t")["reason"].take();
                assert_has_all(reason.as_str().unwrap(), &["`setup`", "[isolation]"]);
            }
        }
        assert_eq!(sample.repo.calls(), "");
    }
}
