//! The coding workflows, on real repositories with scripted agents that really edit and commit.

mod api;
mod bad_input;
mod baton;
mod commits;
mod execute_task;
mod markdown;
mod parts;
mod published_plans;
mod repo;
mod scopes;
mod tdd;
