//! Shows a plan's problems in place.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::output;
use crate::plan::Problem;
use crate::text;

/// The report has them all.
const MAX_SHOWN: usize = 100;

/// `source` is the plan's text.
pub fn render(problems: &[Problem], source: &str) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        problems.iter().partition(|problem| problem.is_error());
    let shown = warnings.iter().take(MAX_SHOWN).chain(errors.iter().take(MAX_SHOWN));
    let mut rendered: Vec<_> = shown.map(|problem| one(problem, source)).collect();
    if problems.len() > rendered.len() {
        rendered.push(format!(
            "and {}",
            text::count(problems.len() - rendered.len(), "further problem")
        ));
    }
    rendered.join("\n\n") + "\n"
}

fn one(problem: &Problem, source: &str) -> String {
    let source = problem.sub_plan_text.as_deref().unwrap_or(source);
    let level = if problem.is_error() { Level::ERROR } else { Level::WARNING };
    let subject = output::plain(&problem.subject()).into_owned();
    let mut group = Group::with_title(
        level.primary_title(output::plain(&problem.message)).id(problem.code.to_string()),
    );
    match (&problem.file, problem.line) {
        (Some(file), Some(line)) => {
            // One line is enough, and keeps the work in proportion in a huge plan.
            let start = source[..problem.span.start].rfind('\n').map_or(0, |at| at + 1);
            let text = source[start..].lines().next().unwrap_or_default();
            // The renderer lets these control characters pass. `¿` is as long, so the span holds.
            let text = text.replace(|c| matches!(c, '\u{80}'..='\u{9f}'), "¿");
            let span = (problem.span.start - start).min(text.len())
                ..(problem.span.end - start).min(text.len());
            let mark =
                AnnotationKind::Primary.span(span).label((!subject.is_empty()).then_some(subject));
            group = group.element(
                Snippet::source(text).line_start(line).path(output::plain(file)).annotation(mark),
            );
        }
        _ if !subject.is_empty() => {
            group = group.element(Level::NOTE.message(format!("in {subject}")))
        }
        _ => {}
    }
    Renderer::styled()
        .render(&[group
            .elements(problem.help.iter().map(|help| Level::HELP.message(output::plain(help))))])
}
