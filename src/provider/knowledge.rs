//! Holds what is known of one model, from all that can say: the user, the server and the catalogue.

use jiff::civil::Weekday;

use super::fitting::{self, MIN_OUTPUT_TOKENS};
use crate::config::{ModelChoice, ModelFacts, Quirk};
use crate::conversation::Usage;

/// What a server has said of a model.
#[derive(Clone, Default)]
pub struct Learned {
    /// This is from its list of models, and counts for more than the catalogue.
    pub listed: ModelFacts,
    /// This is from its errors, and counts for more than the configuration.
    pub refused: ModelFacts,
    /// It has refused an earlier call that named no namespace.
    pub wants_namespaces: bool,
}

impl Learned {
    pub fn facts(&self, model: &ModelChoice) -> ModelFacts {
        let mut facts = model
            .facts
            .clone()
            .or(self.listed.clone())
            .or(model.catalogued.clone());
        facts.max_output = model.facts.max_output.or(fitting::usual_output(&facts));
        facts.max_output = lesser(facts.max_output, self.refused.max_output);
        facts.context_window = lesser(facts.context_window, self.refused.context_window);
        facts.images = self.refused.images.or(facts.images);
        facts.efforts = self.refused.efforts.clone().or(facts.efforts);
        if model.uses_plan() {
            facts.price = None;
            facts.long_price = None;
        }
        facts
    }

    /// Returns the new limit, or `None` if there is no lower one worth trying.
    pub fn lower_output(&mut self, model: &ModelChoice) -> Option<u64> {
        let lower = self
            .facts(model)
            .max_output
            .map_or(8 * MIN_OUTPUT_TOKENS, |limit| limit / 4);
        if lower < MIN_OUTPUT_TOKENS {
            return None;
        }
        self.refused.max_output = Some(lower);
        self.refused.max_output
    }

    pub fn cost(&self, model: &ModelChoice, usage: &Usage, now: jiff::Timestamp) -> Option<f64> {
        let cost = self.facts(model).cost(usage)?;
        let is_discounted =
            model.has(Quirk::HalfPriceOffPeak) && model.facts.price.is_none() && !is_peak(now);
        Some(if is_discounted { cost / 2.0 } else { cost })
    }
}

fn lesser(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).min()
}

/// These are DeepSeek's peak hours. It also spares Chinese public holidays, which we do not know.
fn is_peak(time: jiff::Timestamp) -> bool {
    let utc = jiff::tz::Offset::UTC.to_datetime(time);
    !matches!(utc.weekday(), Weekday::Saturday | Weekday::Sunday)
        && matches!(utc.hour(), 1..4 | 6..10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_peak_is_two_spans_of_each_weekday() {
        for (time, expected) in [
            ("28T00:59", false),
            ("28T01:00", true),
            ("28T05:00", false),
            ("28T09:59", true),
            ("27T02:00", false),
        ] {
            assert_eq!(
                format!("2026-12-{time}:00Z").parse().ok().map(is_peak),
                Some(expected),
                "{time}"
            );
        }
    }
}
