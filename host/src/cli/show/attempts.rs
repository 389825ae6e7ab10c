//! One task, attempt by attempt.

use anstyle::Style;

use super::{Reader, style_of};
use crate::backend::Usage;
use crate::cli::layout;
use crate::cli::output::{BAD, FAINT, GOOD, LIVE, ODD, STRONG, labelled, one_line, plain};
use crate::cli::units;
use crate::json::as_text;
use crate::report::{Changes, Verdict};
use crate::view::advice;
use crate::view::{AttemptView, Detail, InstanceView, Span, State, Step, TaskReading};

/// Of a longer text, half as many lines are shown from each end.
const MAX_LINES: usize = 16;
const MAX_LINE_COLUMNS: usize = 400;
/// Of an attempt with more, the last are shown.
const MAX_STEPS: usize = 30;
const MAX_NAME_BYTES: usize = 300;

impl Reader {
    pub(super) fn task(&self, TaskReading { task, instances }: &TaskReading) -> Vec<String> {
        let mut sheet = Sheet { reader: self, lines: Vec::new(), is_cut: false };
        let detailed = instances.iter().filter_map(|it| Some((it, it.detail.as_ref()?)));
        for (instance, detail) in detailed {
            sheet.instance(instance, detail);
        }
        if sheet.is_cut {
            sheet.lines.push(format!("{FAINT}--verbose shows what was left out{FAINT:#}"));
        }
        if !sheet.lines.is_empty() {
            return sheet.lines;
        }

        // The instances of a child's fan-out need none of their ancestor's facts.
        if instances.iter().all(|instance| !instance.name.contains('/')) {
            let counts = &task.counts;
            let done = format!("{} of {} completed", counts.completed, counts.total);
            let done = (task.fans_out && counts.total > 0).then_some(done);
            sheet.title(&task.id, task.status, done, task.span, &task.spending.usage);
            task.reason.iter().for_each(|reason| sheet.block(0, FAINT, "reason", reason));
            sheet.lines.push(String::new());
        }
        sheet.lines.extend(self.instances(instances));
        let failed = instances.iter().find(|instance| instance.status.is_failure());
        if let Some(instance) = failed.or(instances.first()) {
            let next = labelled(STRONG, "next:", &advice::show(&self.run, &instance.name));
            sheet.lines.extend([String::new(), next]);
        }
        sheet.lines
    }
}

/// Every line of text from elsewhere stands after a label or a bar, so none can pass for planbox's.
struct Sheet<'a> {
    reader: &'a Reader,
    lines: Vec<String>,
    is_cut: bool,
}

fn facts(first: Option<String>, span: Option<Span>, usage: &Usage) -> String {
    let time = span.map(|span| units::duration(span.duration_ms));
    let facts: Vec<_> = [first, time, units::cost(usage)].into_iter().flatten().collect();
    one_line(&facts.join(", "), MAX_NAME_BYTES)
}

impl Sheet<'_> {
    fn title(
        &mut self,
        name: &str,
        status: State,
        first_fact: Option<String>,
        span: Option<Span>,
        usage: &Usage,
    ) {
        let status =
            labelled(style_of(status), &status.to_string(), &facts(first_fact, span, usage));
        self.lines.push(format!("{STRONG}{}{STRONG:#} {status}", one_line(name, MAX_NAME_BYTES)));
    }

    fn instance(&mut self, instance: &InstanceView, detail: &Detail) {
        let InstanceView { name, status, span, spending, .. } = instance;
        let mut attempts =
            crate::text::count(instance.attempt_count + instance.child_retries, "attempt");
        if !instance.tiers.is_empty() {
            attempts += &format!(" on {}", instance.tiers.join(", then "));
        }
        self.title(name, *status, Some(attempts), *span, &spending.usage);
        instance.reason.iter().for_each(|reason| self.block(0, FAINT, "reason", reason));
        for (label, path) in
            [("artefact", &detail.artefact_path), ("reused from", &detail.reused_from)]
        {
            path.iter().for_each(|path| self.block(0, FAINT, label, &path.to_string_lossy()));
        }
        instance.changes.iter().for_each(|changes| self.changes(changes));
        if !detail.inputs.is_empty() {
            self.lines.extend([String::new(), format!("{STRONG}inputs{STRONG:#}")]);
        }
        for (name, value) in &detail.inputs {
            self.block(1, FAINT, name, &as_text(value));
        }
        detail.attempts.iter().for_each(|attempt| self.attempt(attempt));
        self.lines.push(String::new());
    }

    fn changes(&mut self, Changes { landed, added, removed, files, commits, .. }: &Changes) {
        let (style, state) = if *landed { (GOOD, "landed") } else { (ODD, "not landed") };
        let counts = format!("{}, +{added} -{removed}", crate::text::count(files.len(), "file"));
        self.lines.extend([
            String::new(),
            format!("{STRONG}changes{STRONG:#} {}", labelled(style, state, &counts)),
        ]);
        let files = files
            .iter()
            .map(|it| format!("{} +{} -{}", it.path.escape_debug(), it.added, it.removed));
        let commits = commits
            .iter()
            .map(|it| format!("{:.7} {}", it.landed_id.as_ref().unwrap_or(&it.id), it.subject));
        for (label, lines) in [("files", Vec::from_iter(files)), ("commits", commits.collect())] {
            if !lines.is_empty() {
                self.block(1, FAINT, label, &lines.join("\n"));
            }
        }
    }

    fn attempt(&mut self, attempt: &AttemptView) {
        let (style, outcome) = match attempt.failure {
            Some(failure) => (BAD, format!("failed ({failure})")),
            None if attempt.ended => (GOOD, "passed".to_owned()),
            None => (ODD, "unfinished".to_owned()),
        };
        let used_model = attempt.steps.iter().any(Step::is_to_model);
        let tier = used_model.then(|| match attempt.answered_by.join(", ") {
            models if models.is_empty() => attempt.tier.clone(),
            models => format!("{} ({models})", attempt.tier),
        });
        let outcome = labelled(style, &outcome, &facts(tier, Some(attempt.span), &attempt.usage));
        let title = format!("{STRONG}attempt {}{STRONG:#} {outcome}", attempt.number);
        self.lines.extend([String::new(), title]);
        attempt.workers.iter().for_each(|worker| self.block(1, FAINT, "worker", worker));

        let left_out =
            if self.reader.wants_all { 0 } else { attempt.steps.len().saturating_sub(MAX_STEPS) };
        if left_out > 0 {
            self.is_cut = true;
            self.lines.push(format!("  {FAINT}… {left_out} earlier steps{FAINT:#}"));
        }
        attempt.steps[left_out..].iter().for_each(|step| self.step(step));
        attempt.log.iter().for_each(|log| self.block(1, FAINT, "log", log));
        attempt.output.iter().for_each(|output| self.block(1, FAINT, "output", output));
        self.judgement(attempt);
    }

    fn judgement(&mut self, attempt: &AttemptView) {
        for denial in &attempt.denials {
            self.block(1, ODD, "denial", &denial.message);
        }
        attempt.concerns.iter().for_each(|concern| self.block(1, ODD, "concern", concern));
        for validation in &attempt.validation {
            let label = format!("validator {}", validation.schema);
            match validation.result {
                Verdict::Pass => self.block(1, GOOD, &label, "passed"),
                Verdict::Fail => self.block(1, BAD, &label, &validation.errors.join("\n")),
            }
        }
        attempt.errors.iter().for_each(|error| self.block(1, BAD, "error", error));
        if let Some(decision) = attempt.decision {
            self.block(1, ODD, "decision", &decision.to_string());
        }
        if let Some(next) = &attempt.next {
            next.tier.iter().for_each(|tier| self.block(2, FAINT, "next tier", tier));
            if next.delay_ms > 0 {
                self.block(2, FAINT, "delay", &units::duration(next.delay_ms));
            }
            next.feedback.iter().for_each(|feedback| self.block(2, FAINT, "feedback", feedback));
        }
    }

    fn step(&mut self, step: &Step) {
        let caller = step.by.as_ref().map(|maker| format!("by {maker}"));
        let unfinished = (!step.ended).then(|| "unfinished".to_owned());
        let notes: Vec<_> =
            [caller, units::cost(&step.usage), unfinished].into_iter().flatten().collect();
        let mut line = format!("  {}", labelled(LIVE, &step.kind.to_string(), ""));
        self.is_cut |= !self.reader.wants_all && step.subject.len() > MAX_NAME_BYTES;
        line += &one_line(
            &step.subject,
            if self.reader.wants_all { usize::MAX } else { MAX_NAME_BYTES },
        );
        if !notes.is_empty() {
            line += &format!(" {FAINT}({}){FAINT:#}", one_line(&notes.join(", "), MAX_NAME_BYTES));
        }
        self.lines.push(line);
        step.texts.iter().for_each(|text| self.block(2, FAINT, text.label, &text.text));
        step.error.iter().for_each(|error| self.block(2, BAD, "error", error));
        let narrower = Reader { width: self.reader.width.saturating_sub(4), ..self.reader.clone() };
        self.lines
            .extend(narrower.instances(&step.children).iter().map(|row| format!("    {row}")));
    }

    /// A label with one line of text after it, or with several below it.
    fn block(&mut self, depth: usize, style: Style, label: &str, text: &str) {
        let (indent, text) = ("  ".repeat(depth), plain(text.trim_end()));
        let heading = format!("{indent}{style}{}:{style:#}", one_line(label, MAX_NAME_BYTES));
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        if !self.reader.wants_all {
            self.is_cut |= shorten(&mut lines);
        }
        if let [only] = &lines[..] {
            return self.lines.push(format!("{heading} {only}"));
        }
        self.lines.push(heading);
        self.lines.extend(lines.iter().map(|line| format!("{indent}{FAINT}│{FAINT:#} {line}")));
    }
}

/// Says whether anything was left out.
fn shorten(lines: &mut Vec<String>) -> bool {
    let mut is_cut = lines.len() > MAX_LINES + 1;
    if is_cut {
        let middle = MAX_LINES / 2..lines.len() - MAX_LINES / 2;
        let mark = format!("[… {} lines …]", middle.len());
        lines.splice(middle, [mark]);
    }
    for line in lines {
        let fitted = layout::fit(line, MAX_LINE_COLUMNS);
        is_cut |= fitted != *line;
        *line = fitted;
    }
    is_cut
}
