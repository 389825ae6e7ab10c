//! The requests that the page makes. They are private to it, and may change with any release.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use tokio::task::block_in_place;

use super::reading::Runs;
use super::steering::{Answer, Resume, Steering};
use crate::journal::Line;
use crate::view::page::{self, Cursor};

pub struct Shared {
    pub runs: Runs,
    pub steering: Steering,
}

type Server = State<Arc<Shared>>;
type Reply = Result<Response, Refusal>;

/// The page shows its text.
struct Refusal(anyhow::Error);

#[derive(Deserialize)]
struct Since {
    #[serde(default)]
    since: String,
}

pub fn all(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/", get(Html(page::served())))
        .route("/runs", get(list))
        .route("/runs/{name}", get(run))
        .route("/runs/{name}/instances/{line}", get(instance))
        .route("/runs/{name}/answer", post(answer))
        .route("/runs/{name}/cancel", post(cancel))
        .route("/runs/{name}/resume", post(resume))
        .with_state(shared)
}

async fn list(server: Server) -> Response {
    Json(block_in_place(|| server.runs.list())).into_response()
}

/// Gives null if nothing has changed.
async fn run(server: Server, Path(name): Path<String>, Query(asked): Query<Since>) -> Reply {
    let since = serde_json::from_str::<Cursor>(&asked.since).ok();
    let read = || server.runs.read(&name, |run| run.has_moved(since).then(|| run.page_data(since)));
    Ok(Json(block_in_place(read)?).into_response())
}

async fn instance(server: Server, Path((name, line)): Path<(String, Line)>) -> Reply {
    let read = || server.runs.read(&name, |run| run.page_detail(line));
    Ok(Json(block_in_place(read)??).into_response())
}

async fn answer(server: Server, Path(name): Path<String>, Json(answer): Json<Answer>) -> Reply {
    Ok(Json(server.steering.answer(&server.runs.workspace(&name)?, answer).await?).into_response())
}

async fn cancel(server: Server, Path(name): Path<String>) -> Reply {
    Ok(Json(server.steering.cancel(&server.runs.workspace(&name)?).await?).into_response())
}

async fn resume(server: Server, Path(name): Path<String>, Json(asked): Json<Resume>) -> Reply {
    Ok(Json(server.steering.resume(&server.runs.workspace(&name)?, asked).await?).into_response())
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (StatusCode::BAD_REQUEST, format!("{:#}", self.0)).into_response()
    }
}
