//! What agent programs print.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::json;

use crate::backend::{Kind, Models};
use crate::subprocess::Finished;

/// One tier for each kind of program. None is ever started.
static MODELS: LazyLock<Models> = LazyLock::new(|| {
    let tiers = ["claude-code", "codex", "command"].map(|backend| {
        let settings = json!({ "backend": backend, "command": ["/bin/sh"] });
        (backend.to_owned(), serde_json::from_value(settings).unwrap())
    });
    Models::new(tiers.into(), &BTreeMap::new(), Path::new("/"))
});

/// A reply has text, and comes only from a program that succeeded. A failure has a short message.
/// Other lines in a stream change neither.
pub fn agent_program(output: &str) {
    for tier in MODELS.names() {
        let Kind::Program(program) = &MODELS.tier(tier).unwrap().kind else { unreachable!() };
        let read = |stdout: &str, code| {
            let (stdout, stderr) = (stdout.into(), output.into());
            let ended = Finished { exit_code: Some(code), stdout, stderr, ..Finished::default() };
            program.read(&ended).answer
        };
        let outcome = read(output, 0);
        match &outcome {
            Ok(reply) => assert!(!reply.trim().is_empty()),
            Err(failure) => assert!((1..1300).contains(&failure.message.chars().count())),
        }
        assert!(read(output, 75).is_err());

        if tier != "command" {
            let noisy = format!("warning: {{\n{{\"type\": \"new\"}}\n{output}\r\n\n");
            assert_eq!(read(&noisy, 0).ok(), outcome.ok());
        }
    }
}
