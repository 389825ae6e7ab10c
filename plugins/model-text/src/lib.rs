//! What the plugins that talk to models share: showing a model data, and telling its own words
//! from what it quotes.

mod reply;
mod yaml;

pub use reply::{Line, Reply, Voice};
pub use yaml::yaml;
