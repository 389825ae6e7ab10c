//! Markdown plans: the importer, and the first and last task of the plan that it makes.

mod approve;
mod earlier;
mod import;
mod order;
mod review;

pub use approve::{Approve, approved_start, has_tried};
pub use import::Import;
pub use review::Review;
