//! The boundary: a request in, a result out.
//!
//! Whatever runs a skill and its validators gets a [`Request`], gives a [`Response`], and reaches
//! its run only through a [`Port`](crate::capability::Port). All that passes is plain data, so it need
//! not know whether it is in the project, in a private copy or on another machine.

mod request;
mod response;
mod worker;

pub use request::{BundleItem, First, PluginUse, Request, Rule};
pub use response::{Item, Judged, Output, Produced, Rejection, Response};
pub use worker::{Executor, Worker};
