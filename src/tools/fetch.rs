use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Context, Proposal, Tool, ToolError};
use crate::conversation::ToolSpec;
use crate::conversation::effect::{Effect, Fetch};

pub struct FetchUrl;

#[derive(Deserialize)]
struct Arguments {
    url: String,
    offset: Option<usize>,
}

impl Tool for FetchUrl {
    fn spec(&self) -> ToolSpec {
        let properties =
            json!({ "url": { "type": "string" }, "offset": { "type": "integer", "description": "First line" } });
        super::spec("fetch_url", "Read a web page as text.", &["url"], properties)
    }

    fn subject(&self) -> &str {
        "url"
    }

    fn propose(&self, arguments: Value, _: &Context) -> Result<Proposal, ToolError> {
        let Arguments { url, offset } = super::parse(arguments)?;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| ToolError::new("the url must be whole, and start with https:// or http://"))?;
        Ok(Proposal::Effect(Effect::Fetch(Fetch {
            url,
            first_line: offset.unwrap_or(1).saturating_sub(1),
            redirects: 0,
        })))
    }
}
