//! Implements `fetch_url`, which reads a web page as text.

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{Proposal, Tool, spec};
use crate::conversation::ToolSpec;
use crate::effect::{Effect, Fetch};
use crate::text::is_web_address;

/// The tool `fetch_url`.
pub struct FetchUrl;

/// The arguments of `fetch_url`.
#[derive(Deserialize)]
struct Arguments {
    url: String,
    offset: Option<usize>,
}

impl Tool for FetchUrl {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "url": { "type": "string" },
            "offset": { "type": "integer", "description": "First line" },
        });
        spec(
            "fetch_url",
            "Read a web page as text.",
            &["url"],
            properties,
        )
    }

    fn subject(&self) -> &str {
        "url"
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        let Arguments { url, offset } = parse(arguments)?;
        let url = Url::parse(&url).ok().filter(is_web_address);
        let url = url.ok_or_else(|| {
            ToolError::new("the url must be whole, and start with https:// or http://")
        })?;
        Ok(Proposal::Effect(Effect::Fetch(Fetch {
            url,
            first_line: offset.unwrap_or(1).saturating_sub(1),
            redirects: 0,
        })))
    }
}
