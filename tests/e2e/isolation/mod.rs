//! Isolated tasks, on real repositories.

mod allow;
mod bad_input;
mod branch;
mod conflicts;
mod copies;
mod grants;
mod kills;
mod landing;
mod namespace;
mod recovery;
pub mod site;
