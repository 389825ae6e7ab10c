//! The summary at the end of a run: how it went, what it cost, and what to type next.

use std::time::Duration;

use super::output::{BAD, GOOD, ODD, STRONG, labelled, one_line};
use super::units;
use crate::halt::PauseReason;
use crate::project::Machine;
use crate::question::Question;
use crate::report::PlanStatus;
use crate::run::Conclusion;
use crate::{paths, text};

/// Of failures, of concerns, and of questions.
const MAX_SHOWN: usize = 10;
const MAX_TEXT_BYTES: usize = 1000;

pub fn lines(machine: &Machine, conclusion: &Conclusion, elapsed: Duration) -> Vec<String> {
    let mut lines = vec![headline(conclusion, elapsed)];
    for failed in conclusion.failed.iter().take(MAX_SHOWN) {
        let text = format!("{}: {}", failed.task, text::clip(&failed.reason, MAX_TEXT_BYTES));
        lines.push(labelled(BAD, &format!("  {}", failed.status), &text));
    }
    if conclusion.status == PlanStatus::Failed && conclusion.failed.is_empty() {
        lines.extend(conclusion.reason.iter().map(|reason| labelled(BAD, "  failed:", reason)));
    }
    let questions = conclusion.questions.as_deref().unwrap_or_default();
    lines.extend(more(conclusion.failed.len(), "failed task"));
    for (task, concern) in conclusion.concerns.iter().take(MAX_SHOWN) {
        let text = one_line(&format!("{task}: {concern}"), MAX_TEXT_BYTES);
        lines.push(labelled(ODD, "  concern", &text));
    }
    lines.extend(more(conclusion.concerns.len(), "concern"));
    lines.extend(questions.iter().take(MAX_SHOWN).map(|it| format!("  {}", open_question(it))));
    lines.extend(more(questions.len(), "question"));
    lines.extend(conclusion.pause.iter().map(|pause| labelled(ODD, "  paused:", &pause.message)));

    let steps = next_steps(machine, conclusion).into_iter().zip(["next:", "then:"]);
    lines.extend(steps.map(|(step, label)| labelled(STRONG, label, &step)));
    lines
}

fn headline(conclusion: &Conclusion, elapsed: Duration) -> String {
    let ((completed, all), usage) = (conclusion.completed_tasks, conclusion.usage);
    let mut facts = vec![format!("{completed} of {} completed", text::count(all, "task"))];
    if conclusion.ruled_out > 0 {
        facts.push(format!("{} skipped by a condition", conclusion.ruled_out));
    }
    if conclusion.instances.reused > 0 {
        facts.push(format!("{} reused", text::count(conclusion.instances.reused, "instance")));
    }
    if usage.total_tokens() > 0 {
        facts.push(format!("{} tokens", usage.total_tokens()));
    }
    facts.extend(units::dollars(&usage));
    facts.push(units::duration(elapsed.as_millis() as u64));
    let style = match conclusion.status {
        PlanStatus::Completed => GOOD,
        PlanStatus::Paused => ODD,
        _ => BAD,
    };
    labelled(style, &format!("plan {}:", conclusion.status), &facts.join(", "))
}

fn more(count: usize, noun: &str) -> Option<String> {
    let further = format!("further {noun}");
    (count > MAX_SHOWN).then(|| format!("  and {}", text::count(count - MAX_SHOWN, &further)))
}

pub fn open_question(Question { id, task, text, choices }: &Question) -> String {
    let mut text = format!("{task} asks ({id}): {text}");
    if !choices.is_empty() {
        text += &format!(" ({})", choices.join(" | "));
    }
    labelled(ODD, "question", &one_line(&text, MAX_TEXT_BYTES))
}

fn next_steps(machine: &Machine, conclusion: &Conclusion) -> Vec<String> {
    let workspace = paths::shorten(&conclusion.workspace, &machine.current_dir).to_string_lossy();
    let command = |name| format!("planbox {name} {}", text::shell_word(&workspace));
    let pause = conclusion.pause.as_ref().map(|pause| pause.reason);
    match (conclusion.questions.as_deref(), conclusion.failed.first()) {
        (Some([first, ..]), _) => vec![format!("{} --answer {}=TEXT", command("resume"), first.id)],
        (Some([]), _) if pause == Some(PauseReason::BudgetReached) => {
            vec![format!("{} --budget-usd X, or with --budget-tokens N", command("resume"))]
        }
        (Some([]), _) => vec![command("resume")],
        (None, Some(failed)) => {
            vec![
                format!("{} {}", command("show"), text::shell_word(&failed.task)),
                command("resume"),
            ]
        }
        (None, None) if conclusion.status == PlanStatus::Aborted => {
            vec!["mend what is named above, and run it again".to_owned()]
        }
        (None, None) => vec![command("show")],
    }
}
