//! One effect as a task: the skills `command`, `http`, `mcp` and `ask`, and the validator `command`.

mod ask;
mod command;
mod http;
mod input;
mod mcp;
mod output;

planbox_sdk::export_skill!(
    "command" => command::Run,
    "http" => http::Fetch,
    "mcp" => mcp::Call,
    "ask" => ask::Ask,
);
planbox_sdk::export_validator!(command::Check);
planbox_sdk::embed_manifest!();
