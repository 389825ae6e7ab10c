//! Times, money and tokens, short enough for a column.

use crate::backend::Usage;

/// For example `85ms`, `4.2s`, `3m 07s` or `2h 05m`.
pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    match seconds {
        0 => format!("{milliseconds}ms"),
        1..60 => format!("{seconds}.{}s", milliseconds % 1000 / 100),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Dollars where the tier has prices, else tokens, else nothing.
pub fn cost(usage: &Usage) -> Option<String> {
    let tokens = || Some(format!("{} tokens", tokens(usage)?));
    dollars(usage).or_else(tokens)
}

pub fn dollars(usage: &Usage) -> Option<String> {
    usage.cost_usd.map(|usd| if usd < 1.0 { format!("${usd:.4}") } else { format!("${usd:.2}") })
}

pub fn tokens(usage: &Usage) -> Option<String> {
    match usage.total_tokens() {
        0 => None,
        tokens @ ..10_000 => Some(tokens.to_string()),
        tokens @ ..1_000_000 => Some(format!("{}k", tokens / 1000)),
        tokens => Some(format!("{:.1}M", tokens as f64 / 1e6)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_never_rounds_up_into_the_next_unit() {
        let shown = [999, 1000, 59_999, 60_000, 3_599_999, 7_500_000].map(duration);
        assert_eq!(shown, ["999ms", "1.0s", "59.9s", "1m 00s", "59m 59s", "2h 05m"]);
    }

    #[test]
    fn a_cost_is_in_tokens_where_there_is_no_price() {
        let usage = |input_tokens, cost_usd| Usage { input_tokens, cost_usd, ..Usage::default() };
        assert_eq!(cost(&usage(0, None)), None);
        assert_eq!(cost(&usage(25_400, None)).unwrap(), "25k tokens");
        assert_eq!(cost(&usage(25_400, Some(0.0762))).unwrap(), "$0.0762");
        assert_eq!(cost(&usage(25_400, Some(12.345_678))).unwrap(), "$12.35");
    }
}
