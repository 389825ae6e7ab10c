//! The port of a call that belongs to no run.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::backend::Usage;
use crate::capability::port::{Asking, Bill, Children, News, Reserved, Step, Wanted};
use crate::capability::{Fault, Port};
use crate::halt::Stop;
use crate::ids::EffectId;
use crate::journal::Stored;
use crate::report::Notes;

/// It records nothing, and the case's script answers all else that would come here.
pub struct NoRun;

fn unscripted() -> Stop {
    Stop::bug("an effect of a test case got past its script")
}

#[async_trait]
impl Port for NoRun {
    fn record(&self, _: EffectId, _: Step) -> Result<(), Stop> {
        Ok(())
    }

    async fn sync(&self) -> Result<(), Stop> {
        Ok(())
    }

    fn load(&self, _: Stored) -> Result<Value, Stop> {
        Err(unscripted())
    }

    fn claim(&self, _: PathBuf) -> Result<Result<(), String>, Stop> {
        Ok(Ok(()))
    }

    async fn reserve(&self, _: Wanted) -> Result<Reserved, Stop> {
        Err(unscripted())
    }

    fn settle(&self, _: u64, _: Option<Bill>) -> Result<Usage, Stop> {
        Err(unscripted())
    }

    async fn await_quota(&self, _: String, _: Duration) -> Result<(), Stop> {
        Err(unscripted())
    }

    async fn ask(&self, _: Asking) -> Result<String, Stop> {
        Err(unscripted())
    }

    async fn run_children(&self, _: Children) -> (Result<Value, Fault>, Notes) {
        (Err(unscripted().into()), Notes::default())
    }

    async fn check_children(&self, _: Value, _: u64) -> Vec<String> {
        vec!["a test case runs no child tasks".to_owned()]
    }

    fn report(&self, _: News) {}

    async fn interrupted(&self) {
        std::future::pending().await
    }
}
