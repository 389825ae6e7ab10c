//! The file that passes from worker to worker. Only this module writes its markup.

use crate::handover::{Handover, Size};
use crate::scopes::{Strategy, slug};

/// The baton for `strategy`, whose first scopes have these `handovers`.
pub fn render(plan_ref: &str, strategy: &Strategy, handovers: &[Handover]) -> String {
    let header =
        [("plan-ref", plan_ref), ("goal", &strategy.goal), ("approach", &strategy.approach)];
    let mut blocks = block("context", &header);
    let empty = Handover::blocked("");
    for (index, scope) in strategy.scopes.iter().enumerate() {
        let left = handovers.get(index).unwrap_or(&empty);
        let context = left.context_tokens.map(|tokens| format!("~{}K", tokens.div_ceil(1000)));
        let tags = [
            ("acceptance", scope.acceptance.as_str()),
            ("summary", &left.summary),
            ("anchors", &left.anchors),
            ("size-vs-plan", left.size_vs_plan.map_or("", Size::word)),
            ("approx-context-used", &context.unwrap_or_default()),
            ("concerns", &left.concerns),
            ("instructions-for-next-agent", &left.instructions),
        ];
        blocks += &block(&format!("agent-{}-{}", index + 1, slug(&scope.slug)), &tags);
    }
    format!("<baton>\n{blocks}</baton>\n")
}

fn block(name: &str, tags: &[(&str, &str)]) -> String {
    let tag = |(tag, text): &(&str, &str)| format!("    <{tag}>{}</{tag}>\n", escape(text));
    format!("  <{name}>\n{}  </{name}>\n", tags.iter().map(tag).collect::<String>())
}

/// XML 1.0 has no way to write most control characters, so they are left out.
fn escape(text: &str) -> String {
    let is_forbidden = |c| matches!(c, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_forbidden, "").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
