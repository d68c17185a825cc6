//! Defines what can be known about a model.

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

/// The tool with which a model changes parts of files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EditTool {
    /// `edit_file`
    Replace,
    /// `apply_patch`
    Patch,
}

impl EditTool {
    /// OpenAI has trained its models on patches from GPT-4.1 on. A router puts the maker before the
    /// id.
    pub fn trained_into(model: &str) -> Self {
        let id = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let version = id
            .strip_prefix("gpt-")
            .and_then(|rest| rest.split('-').next()?.parse::<f32>().ok());
        // Azure writes GPT-3.5 as gpt-35.
        let is_recent_gpt = version.is_some_and(|version| (4.1..35.0).contains(&version));
        if is_recent_gpt
            || ["gpt-oss", "codex", "o3", "o4"]
                .iter()
                .any(|start| id.starts_with(start))
        {
            Self::Patch
        } else {
            Self::Replace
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
    #[serde(default)]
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
    /// The efforts that it takes. Any other is sent as the nearest of these.
    pub efforts: Option<Vec<Effort>>,
    /// By default the one that the model was trained on.
    pub edit_tool: Option<EditTool>,
    pub price: Option<Price>,
    pub long_price: Option<Price>,
}

impl ModelFacts {
    pub fn or(self, other: Self) -> Self {
        let (price, long_price) = if self.price.is_some() {
            (self.price, self.long_price)
        } else {
            (other.price, self.long_price.or(other.long_price))
        };
        Self {
            context_window: self
                .context_window
                .or(other.context_window)
                .filter(|&window| window > 0),
            max_output: self.max_output.or(other.max_output),
            images: self.images.or(other.images),
            efforts: self.efforts.or(other.efforts),
            edit_tool: self.edit_tool.or(other.edit_tool),
            price,
            long_price,
        }
    }

    /// The facts as a line of text, after a remark on the model.
    pub fn with_remark(&self, remark: Option<&str>) -> String {
        let facts = self.to_string();
        match remark {
            None => facts,
            Some(remark) if facts.is_empty() => remark.into(),
            Some(remark) => format!("{remark} · {facts}"),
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
