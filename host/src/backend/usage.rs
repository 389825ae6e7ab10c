//! What model calls use, and what that costs.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Tokens and money, for one call or summed over many.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// All input tokens, those read from and written to the cache included.
    pub input_tokens: u64,
    /// All output tokens, thinking included.
    pub output_tokens: u64,
    /// The input tokens that came from the prompt cache.
    pub cache_read_tokens: u64,
    /// The input tokens that went into the prompt cache.
    pub cache_write_tokens: u64,
    /// The most tokens that one turn held, where the back end says.
    pub peak_context_tokens: Option<u64>,
    /// In US dollars, where the back end says or the tier has prices.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// From the `usage` of a reply of Anthropic's.
    pub(super) fn of_anthropic(usage: &Value) -> Self {
        let cache = ["cache_read_input_tokens", "cache_creation_input_tokens"];
        let names = ["input_tokens", "output_tokens", cache[0], cache[1]];
        Self::with_cache_apart(names.map(|name| super::count(&usage[name])))
    }

    pub(super) fn with_cache_apart(counts: [u64; 4]) -> Self {
        let [uncached, output_tokens, cache_read_tokens, cache_write_tokens] = counts;
        let input_tokens =
            uncached.saturating_add(cache_read_tokens).saturating_add(cache_write_tokens);
        Self {
            input_tokens,
            output_tokens,
            cache_read_tokens,
            cache_write_tokens,
            ..Self::default()
        }
    }

    /// Whether no call has added to it.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What counts against a token budget.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        // Saturating, because a server may claim any number.
        *self = Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cache_read_tokens: self.cache_read_tokens.saturating_add(other.cache_read_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(other.cache_write_tokens),
            peak_context_tokens: self.peak_context_tokens.max(other.peak_context_tokens),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b),
        };
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        let mut total = Self::default();
        usages.for_each(|usage| total += usage);
        total
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Prices {
    /// For input that is not cached.
    pub input: f64,
    /// For output, thinking included.
    pub output: f64,
    /// For input read from the cache.
    pub cache_read: Option<f64>,
    /// For input written to the cache.
    pub cache_write: Option<f64>,
}

impl Prices {
    /// Fills in the cache prices that the user left out, as multiples of the input price.
    pub fn with_cache_factors(self, read: f64, write: f64) -> Self {
        let cache_read = self.cache_read.or(Some(self.input * read));
        Self { cache_read, cache_write: self.cache_write.or(Some(self.input * write)), ..self }
    }

    pub fn are_valid(&self) -> bool {
        let [read, write] = self.cache();
        [self.input, self.output, read, write].iter().all(|it| it.is_finite() && *it >= 0.0)
    }

    pub fn cost(&self, usage: &Usage) -> f64 {
        let [read, write] = self.cache();
        let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
        let parts = [
            (usage.input_tokens.saturating_sub(cached), self.input),
            (usage.cache_read_tokens, read),
            (usage.cache_write_tokens, write),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }

    /// The cost if all input is charged at the dearest of its rates.
    pub fn worst_cost(&self, usage: &Usage) -> f64 {
        let input = self.cache().into_iter().fold(self.input, f64::max);
        Self { input, ..*self }.cost(usage)
    }

    fn cache(&self) -> [f64; 2] {
        [self.cache_read, self.cache_write].map(|price| price.unwrap_or(self.input))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_sums_the_counts_and_keeps_the_peak() {
        let usage = |input_tokens, peak_context_tokens, cost_usd| Usage {
            input_tokens,
            peak_context_tokens,
            cost_usd,
            ..Usage::default()
        };
        let mut sum = usage(1, None, None);
        sum += usage(2, Some(9), Some(0.5));
        sum += usage(3, Some(4), Some(0.25));
        sum += Usage::default();
        assert_eq!(sum, usage(6, Some(9), Some(0.75)));
    }

    #[test]
    fn each_kind_of_token_has_its_price() {
        let prices = Prices { input: 4.0, output: 20.0, cache_read: Some(1.0), cache_write: None };
        let prices = prices.with_cache_factors(0.1, 1.25);
        let plain = Usage { input_tokens: 3_000_000, output_tokens: 500_000, ..Usage::default() };
        let cached = Usage { cache_read_tokens: 1_000_000, cache_write_tokens: 1_000_000, ..plain };
        assert_eq!(prices.cost(&cached), 4.0 + 1.0 + 5.0 + 10.0);
        assert_eq!(prices.worst_cost(&plain), 3.0 * 5.0 + 10.0);
    }
}
