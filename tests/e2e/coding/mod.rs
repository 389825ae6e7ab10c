//! The coding workflows, on real repositories with scripted agents that really edit and commit.

mod api;
mod bad_input;
mod baton;
mod commits;
mod execute_task;
mod identity;
mod isolated;
mod kills;
mod markdown;
mod markdown_resume;
mod parallel;
mod parts;
mod published_plans;
mod real_projects;
mod released;
mod replies;
pub mod repo;
mod scopes;
mod tdd;
mod trial;
mod two_runs;
