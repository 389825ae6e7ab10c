//! The real agent programs that `.ci/agents` installs, kept from the network and from real keys.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use serde_json::json;

use super::model_server::KEY;
use super::{Project, assert_has};

const FOLDER: &str = "PLANBOX_AGENTS";
/// Set in the process that runs within the namespace.
const INSIDE: &str = "PLANBOX_TEST_IS_OFFLINE";

/// The only way to the programs. It exists only where there is no network but loopback.
pub struct Agents(PathBuf);

/// Starts the calling test again in a network namespace, and there runs `test`.
/// This must be all that the test does, since its servers have to be inside as well.
pub fn offline(test: impl FnOnce(&Agents)) {
    let folder = env::var_os(FOLDER).expect("run this test through .ci/agents");
    if env::var_os(INSIDE).is_some() {
        let links = Command::new("ip").args(["-oneline", "link", "show", "up"]).output().unwrap();
        let links = String::from_utf8_lossy(&links.stdout);
        assert!(links.lines().count() == 1 && links.contains("LOOPBACK"), "not offline:\n{links}");
        return test(&Agents(folder.into()));
    }
    let output = Command::new("unshare")
        .args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "--exact", thread::current().name().unwrap()])
        .env_clear()
        .env("PATH", format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap()))
        // Codex lets its commands write all of /tmp, and refuses a home there.
        .envs([("TMPDIR", "/var/tmp"), (INSIDE, "1")])
        .env(FOLDER, folder)
        .output()
        .expect("this test needs `unshare`");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    assert_has(said, "1 passed");
}

impl Agents {
    /// Puts `name` on the project's own PATH: `claude`, `codex`, `opencode` or
    /// `mcp-server-everything`. A project has a fresh home, and a cleared environment.
    pub fn install(&self, project: &Project, name: &str) {
        let path = env::var_os("PATH").unwrap();
        let node = env::split_paths(&path).map(|it| it.join("node")).find(|it| it.exists());
        link(&node.expect("this test needs `node`"), project);
        link(&self.0.join(name), project);
    }

    /// Installs Claude Code, with a dummy key for the server whose `url` ends in `/v1`.
    pub fn claude(&self, project: &mut Project, url: &str) {
        self.install(project, "claude");
        link(Path::new("/bin/bash"), project);
        project
            .set_variable("ANTHROPIC_BASE_URL", url.trim_end_matches("/v1"))
            .set_variable("ANTHROPIC_API_KEY", KEY)
            .set_variable("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .set_variable("CLAUDE_CODE_MAX_RETRIES", "1")
            .set_variable("DISABLE_AUTOUPDATER", "1")
            .set_variable("DISABLE_TELEMETRY", "1");
    }

    /// Installs Codex, with a dummy key for the server whose `url` ends in `/v1`.
    pub fn codex(&self, project: &mut Project, url: &str) {
        self.install(project, "codex");
        link(Path::new("/bin/bash"), project);
        let config = format!(
            "openai_base_url = '{url}'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeedback.enabled = false\n"
        );
        project.write(project.home.join(".codex/config.toml"), config);
        project.set_variable("CODEX_API_KEY", KEY);
    }

    /// Installs opencode, which asks before it edits or runs anything.
    pub fn opencode(&self, project: &mut Project, url: &str) {
        self.install(project, "opencode");
        let config = json!({
            "provider": { "anthropic": { "options": { "baseURL": url, "apiKey": KEY } } },
            "model": "anthropic/claude-sonnet-4-5",
            "permission": { "edit": "ask", "bash": "ask" },
            "autoupdate": false,
            "share": "disabled",
        });
        project.write(project.home.join(".config/opencode/opencode.json"), config.to_string());
        project.set_variable("TMPDIR", project.home.clone().to_str().unwrap());
        for feature in ["MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
            project.set_variable(&format!("OPENCODE_DISABLE_{feature}"), "1");
        }
    }
}

fn link(program: &Path, project: &Project) {
    let link = project.home.join("bin").join(program.file_name().unwrap());
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    if !link.exists() {
        std::os::unix::fs::symlink(program.canonicalize().unwrap(), link).unwrap();
    }
}
