//! The commands beside `run` that check, try or describe.

mod call;
mod check;
mod plugin;
mod validate;
