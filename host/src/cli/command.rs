//! The commands, and the function that carries out each.

use clap::{CommandFactory, Parser, Subcommand};

use super::args::PlanArgs;
use super::{
    Exit, answer, cancel, check, clean, describe, diff, doctor, graph, import, init, mcp, plugin,
    replay, resume, run, show, task_output, trust, ui, validate, worker,
};
use crate::project::Machine;

/// Runs a YAML plan as a DAG of sandboxed WebAssembly components.
#[derive(Debug, Parser)]
#[command(
    name = "planbox",
    version,
    max_term_width = 100,
    after_help = "Example:\n  planbox run plan.yaml"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Write a small plan and a planbox.toml to start from; overwrites nothing
    #[command(after_help = "Example:\n  planbox init && planbox run plan.yaml")]
    Init(init::InitArgs),
    /// Check a plan, run it, and write its report
    #[command(
        after_help = "Example:\n  planbox run plan.yaml -i folder=docs --allow 'write:out/**'"
    )]
    Run(run::RunPlanArgs),
    /// Check a plan and show its waves, grants and tiers, without running it
    #[command(after_help = "Example:\n  planbox check plan.yaml --skills ../skills")]
    Check(PlanArgs),
    /// Run one skill as a one-task plan
    #[command(after_help = "Example:\n  planbox call glob -i pattern='**/*.md'")]
    Call(run::CallArgs),
    /// Print a Markdown plan as the YAML plan that `run` makes of it
    #[command(after_help = "Example:\n  planbox import docs/PLAN.md > plan.yaml")]
    Import(import::ImportArgs),
    /// Continue a run that was paused, interrupted or killed, or that had failures
    #[command(
        after_help = "Example:\n  planbox resume last --answer q1a2b3c4d5e=yes --budget-usd 5"
    )]
    Resume(resume::ResumeArgs),
    /// Answer a question of a run that is still going
    #[command(after_help = "Example:\n  planbox answer q1a2b3c4d5e yes")]
    Answer(answer::AnswerArgs),
    /// Stop a running run and all of its processes; it can be resumed
    #[command(after_help = "Example:\n  planbox cancel last")]
    Cancel(cancel::CancelArgs),
    /// Go through a run again on its recorded effects alone, and say what differs
    #[command(after_help = "Example:\n  planbox replay last --skills ./stricter")]
    Replay(replay::ReplayArgs),
    /// Look at a run, finished or not: its tasks, or one task attempt by attempt
    #[command(
        after_help = "Example:\n  planbox show\n  planbox show last 'review[3]'\n  planbox show --html run.html"
    )]
    Show(show::ShowArgs),
    /// Watch and steer the project's runs in a browser
    #[command(after_help = "Example:\n  planbox ui --port 7400 --no-open")]
    Ui(ui::UiArgs),
    /// Print a task's output, and nothing else
    #[command(after_help = "Example:\n  planbox output summary\n  planbox output last 'review[3]'")]
    Output(task_output::OutputArgs),
    /// Remove old runs, apart from those that are going, paused, crashed or damaged, or hold changes that did not land
    #[command(after_help = "Example:\n  planbox clean --keep 10 --older-than 7d --dry-run")]
    Clean(clean::CleanArgs),
    /// Print what a run's isolated tasks changed, as a patch that `git apply` takes
    #[command(after_help = "Example:\n  planbox diff\n  planbox diff last 'migrate[3]'")]
    Diff(diff::DiffArgs),
    /// Print a plan's graph as Mermaid or DOT
    #[command(
        after_help = "Example:\n  planbox graph plan.yaml --format dot | dot -Tsvg > plan.svg"
    )]
    Graph(graph::GraphArgs),
    /// Run one validator on a file or standard input
    #[command(after_help = "Example:\n  planbox validate json_obj reply.json --context keys.yaml")]
    Validate(validate::ValidateArgs),
    /// Work with plugins
    #[command(subcommand, after_help = "Example:\n  planbox plugin list")]
    Plugin(plugin::Command),
    /// Let the project's planbox.toml give grants and choose models, until it changes
    #[command(after_help = "Example:\n  planbox trust")]
    Trust(trust::TrustArgs),
    /// Show what each model tier resolves to, and what is missing
    #[command(after_help = "Example:\n  planbox doctor")]
    Doctor(doctor::DoctorArgs),
    /// Run the tasks that other machines send to a label
    #[command(
        after_help = "Example:\n  planbox worker --label linux --jobs 4 --allow agent --allow 'write:**'"
    )]
    Worker(worker::WorkerArgs),
    /// Serve tools that run plans to a coding agent, over standard input and output
    #[command(
        after_help = "Examples:\n  planbox mcp --allow agent --budget-usd 5\n  planbox mcp --print-skill > .claude/skills/planbox/SKILL.md"
    )]
    Mcp(mcp::McpArgs),
    /// Print the JSON Schema of plan.yaml, for editors
    #[command(after_help = "Example:\n  planbox schema > .planbox/plan.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  planbox completions fish > ~/.config/fish/completions/planbox.fish"
    )]
    Completions(describe::CompletionsArgs),
}

pub async fn dispatch(command: Command) -> anyhow::Result<Exit> {
    let machine = &Machine::current()?;
    match command {
        Command::Run(args) => run::run(machine, args).await,
        Command::Check(args) => check::check(machine, args).await,
        Command::Call(args) => run::call(machine, args).await,
        Command::Resume(args) => resume::resume(machine, args).await,
        Command::Cancel(args) => cancel::cancel(machine, args).await,
        Command::Replay(args) => replay::replay(machine, args).await,
        Command::Import(args) => import::import(machine, args).await,
        Command::Show(args) => show::show(machine, &args),
        Command::Answer(args) => answer::answer(machine, &args).await,
        Command::Ui(args) => ui::ui(machine, &args).await,
        Command::Output(args) => task_output::print(machine, &args),
        Command::Clean(args) => clean::clean(machine, &args).await,
        Command::Diff(args) => diff::diff(machine, &args),
        Command::Graph(args) => graph::graph(machine, &args),
        Command::Validate(args) => validate::validate(machine, args).await,
        Command::Plugin(command) => plugin::dispatch(machine, command).await,
        Command::Worker(args) => worker::worker(machine, args).await,
        Command::Init(args) => init::init(&args),
        Command::Mcp(args) => mcp::mcp(machine, args).await,
        Command::Schema => describe::schema(),
        Command::Completions(args) => describe::completions(&args, Cli::command()),
        Command::Trust(args) => trust::trust(machine, &args),
        Command::Doctor(args) => doctor::doctor(machine, &args).await,
    }
}
