//! Plans of version 2.

mod after;
mod checks;
mod defaults;
mod examples;
mod finally;
mod groups;
mod isolated;
pub mod lab;
mod loops;
mod recovery;
mod sub_plans;
mod traps;
mod views;
