//! End to end: the real binary, and real components. One test binary keeps the build short.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]
#![allow(missing_docs, clippy::new_without_default, reason = "nothing here is an API")]

pub mod support;

mod acp;
mod agent_loop;
mod agent_programs;
mod backends;
mod budgets;
mod code_review;
mod coding;
mod commands;
mod doc_audit;
mod effects;
mod embedding;
mod files;
mod gate;
mod gateways;
mod grants;
mod graph;
mod hostile;
mod instructions;
mod isolation;
mod judge;
mod kept;
mod languages;
mod limits;
mod loading;
mod local_model;
mod mcp;
mod mcp_servers;
mod migration;
mod page;
mod pharaoh_checks;
mod pharaoh_skills;
mod plans;
mod plugin_build;
mod plugin_test;
mod programs;
mod progress;
mod prompt_skills;
mod quotas;
mod real_programs;
mod recovery;
mod registry;
mod replies;
mod sharing;
mod show;
mod skills;
mod smoke;
mod starting;
mod streams;
mod structured;
mod third_party;
mod trust;
mod unreadable;
mod version_2;
mod wasi;
mod watching;
mod workers;
mod write_plan;
