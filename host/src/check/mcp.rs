//! Finds the MCP servers that a run would use and cannot, before a model is paid.

use std::collections::{BTreeMap, BTreeSet};

use super::{Needs, TaskPlugins};
use crate::grant::Grant;
use crate::plan::{Code, Diagnostics};
use crate::project::Project;
use crate::text;

pub fn check(
    plugins: &[TaskPlugins],
    needs: &Needs,
    project: &Project,
    environment: &BTreeMap<String, String>,
    out: &mut Diagnostics,
) {
    let servers = &project.config.mcp;
    let (mut used, given) = (BTreeSet::new(), &project.config.allow);
    let is_held = |grant: &Grant| {
        plugins
            .iter()
            .filter(|it| it.on_workers.is_none())
            .flat_map(TaskPlugins::all)
            .any(|it| it.grants.allows(grant))
    };
    used.extend(servers.keys().filter(|&name| is_held(&Grant::Mcp(name.clone(), None))));
    let granted = given.iter().filter(|it| matches!(it, Grant::Mcp(..)) && is_held(it));
    for grant in granted.chain(needs.local_grants().map(|need| &need.grant)) {
        if let Grant::Mcp(name, _) = grant
            && name != "*"
        {
            used.insert(name);
        }
    }
    for name in used {
        let help = match servers.get(name).map(|server| server.check(environment, &project.root)) {
            Some(Ok(())) => continue,
            Some(Err(why)) => why,
            None if project.config.untrusted.is_some() => {
                "run `planbox trust` if the project's planbox.toml has it".to_owned()
            }
            None => match text::nearest(name, servers.keys().map(String::as_str)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("add [mcp.{name}] to planbox.toml"),
            },
        };
        out.general(Code::MissingServer, format!("the MCP server `{name}` cannot be used"))
            .help(help);
    }
}
