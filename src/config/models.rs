//! Holds what is known about a model. Nothing is guessed: an unknown one has no window and no
//! price.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::conversation::Usage;

/// The effort says how much a model should reason before it answers.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    clap::ValueEnum,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// Older models take this number of tokens in place of an effort.
    pub fn budget(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Minimal => 1024,
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High => 16_384,
            Self::Xhigh | Self::Max => 24_576,
        }
    }
}

/// US dollars a million tokens. A missing cache price is the input price.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    /// It holds for requests of more input tokens than this.
    #[serde(default, skip_serializing)]
    pub above: u64,
}

/// These are a model's limits and prices, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "")]
pub struct ModelFacts {
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    pub images: Option<bool>,
    pub price: Option<Price>,
    #[serde(skip_serializing)]
    pub long_price: Option<Price>,
}

/// The catalogue holds the facts about well-known models that are built into the program.
#[derive(Deserialize)]
pub struct Catalogue {
    pub source: String,
    pub models: BTreeMap<String, ModelFacts>,
}

pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/models.toml"))
        .expect("the catalogue has only known keys")
});

impl ModelFacts {
    pub fn built_in(name: &str) -> Self {
        CATALOGUE.models.get(name).cloned().unwrap_or_default()
    }

    pub fn or(self, other: Self) -> Self {
        let (price, long_price) = if self.price.is_some() {
            (self.price, self.long_price)
        } else {
            (other.price, other.long_price)
        };
        Self {
            context_window: self
                .context_window
                .or(other.context_window)
                .filter(|&window| window > 0),
            max_output: self.max_output.or(other.max_output),
            images: self.images.or(other.images),
            price,
            long_price,
        }
    }

    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let price = match self.long_price {
            Some(long) if usage.input_tokens > long.above => long,
            _ => self.price?,
        };
        let fresh = usage
            .input_tokens
            .saturating_sub(usage.cache_read_tokens)
            .saturating_sub(usage.cache_write_tokens);
        let items = [
            (fresh, price.input),
            (
                usage.cache_read_tokens,
                price.cache_read.unwrap_or(price.input),
            ),
            (
                usage.cache_write_tokens,
                price.cache_write.unwrap_or(price.input),
            ),
            (usage.output_tokens, price.output),
        ];
        Some(
            items
                .iter()
                .map(|&(tokens, price)| tokens as f64 * price / 1e6)
                .sum(),
        )
    }
}

impl std::fmt::Display for ModelFacts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let window = self
            .context_window
            .map(|window| format!("{} context", crate::text::tokens(window)));
        let price = self
            .price
            .map(|price| format!("${} in, ${} out", price.input, price.output));
        f.write_str(
            &window
                .into_iter()
                .chain(price)
                .collect::<Vec<_>>()
                .join(" · "),
        )
    }
}
