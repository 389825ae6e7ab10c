//! One effect as a task: the skills `command`, `http` and `ask`, and the validator `command`.

mod ask;
mod command;
mod http;
mod input;
mod output;

planbox_sdk::export_skill!(
    "command" => command::Run,
    "http" => http::Fetch,
    "ask" => ask::Ask,
);
planbox_sdk::export_validator!(command::Check);
planbox_sdk::embed_manifest!();
