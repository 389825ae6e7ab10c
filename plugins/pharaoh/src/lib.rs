//! All that is particular to pharaoh plans. It is one component, so that the parsers and the SDK
//! are in the binary once.

mod helpers;
mod skills;
mod validators;

planbox_sdk::embed_manifest!();
