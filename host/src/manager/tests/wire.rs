//! A route on which every request, result and call of the port becomes JSON, and is read back.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::attempt::{Executor, Request, Response, Worker};
use crate::backend::Usage;
use crate::capability::port::{Asking, Bill, Children, News, Reserved, Step, Wanted};
use crate::capability::{Fault, Port};
use crate::halt::Stop;
use crate::ids::EffectId;
use crate::journal::Stored;
use crate::report::Notes;

/// The methods that were called.
pub static CROSSED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

struct Wire<T>(T);

pub fn route(worker: Worker) -> Arc<dyn Executor> {
    Arc::new(Wire(worker))
}

fn sent<T: Serialize + DeserializeOwned>(value: T) -> T {
    serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap()
}

fn answer<T: Serialize + DeserializeOwned>(method: &'static str, value: T) -> T {
    CROSSED.lock().insert(method);
    sent(value)
}

#[async_trait]
impl Executor for Wire<Worker> {
    async fn execute(&self, request: Request, port: Arc<dyn Port>) -> Response {
        answer("execute", self.0.execute(sent(request), Arc::new(Wire(port))).await)
    }
}

#[async_trait]
impl Port for Wire<Arc<dyn Port>> {
    fn record(&self, effect: EffectId, step: Step) -> Result<(), Stop> {
        answer("record", self.0.record(sent(effect), sent(step)))
    }

    async fn sync(&self) -> Result<(), Stop> {
        answer("sync", self.0.sync().await)
    }

    fn load(&self, stored: Stored) -> Result<Value, Stop> {
        answer("load", self.0.load(sent(stored)))
    }

    fn claim(&self, artefact: PathBuf) -> Result<Result<(), String>, Stop> {
        answer("claim", self.0.claim(sent(artefact)))
    }

    async fn reserve(&self, wanted: Wanted) -> Result<Reserved, Stop> {
        answer("reserve", self.0.reserve(sent(wanted)).await)
    }

    fn settle(&self, reservation: u64, bill: Option<Bill>) -> Result<Usage, Stop> {
        answer("settle", self.0.settle(sent(reservation), sent(bill)))
    }

    async fn await_quota(&self, cause: String, wait: Duration) -> Result<(), Stop> {
        answer("await_quota", self.0.await_quota(sent(cause), sent(wait)).await)
    }

    async fn ask(&self, asking: Asking) -> Result<String, Stop> {
        answer("ask", self.0.ask(sent(asking)).await)
    }

    async fn run_children(&self, children: Children) -> (Result<Value, Fault>, Notes) {
        answer("run_children", self.0.run_children(sent(children)).await)
    }

    async fn check_children(&self, plan: Value, max_size: u64) -> Vec<String> {
        answer("check_children", self.0.check_children(sent(plan), sent(max_size)).await)
    }

    fn report(&self, news: News) {
        self.0.report(answer("report", news));
    }

    async fn interrupted(&self) {
        self.0.interrupted().await;
    }
}
