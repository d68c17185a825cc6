use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::change::Target;
use super::{Context, Draft, Failure, Proposal, Tool};
use crate::conversation::ToolSpec;
use crate::conversation::effect::Preview;
use crate::text::json_stream::{Step, Token, field};

pub struct WriteFile;

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
    continues: Option<bool>,
}

impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "path": { "type": "string" },
            "content": { "type": "string", "description": "The whole file, with nothing left out" },
        });
        let description = "Create a file or replace all of it. Missing folders are made. Give `path` first.";
        super::spec("write_to_file", description, &["path", "content"], properties)
    }

    fn draft(&self) -> Option<Box<dyn Draft>> {
        Some(Box::<WriteDraft>::default())
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, Failure> {
        let Arguments { path, content, continues } = super::parse(arguments)?;
        let target = Target::open(&path, context)?;
        let shown = &target.location.shown;
        if continues == Some(true) {
            return Err(Failure::new(format!("{shown} has no draft to continue; send the whole file")));
        }
        if target.is_stale(context) {
            return Err(Failure::new(format!(
                "{shown} has changed since you read it, and was not written; read it again, or use edit_file"
            )));
        }
        let text = target.file.plain(&content).into_owned();
        target.rewrite(text, context)
    }
}

#[derive(Default)]
struct WriteDraft {
    path: String,
    /// Known only once the path's closing quote has come.
    target: Option<Target>,
    /// Content that has not been shown yet.
    fresh: String,
    shown: Option<usize>,
}

impl Draft for WriteDraft {
    fn feed(&mut self, at: &[Step], token: Token<'_>, context: &Context) -> Result<(), Failure> {
        match (field(at), token) {
            (Some("path"), Token::Text(text)) => self.path.push_str(text),
            (Some("path"), Token::TextEnd) if self.target.is_none() => {
                self.target = Some(Target::open(&self.path, context)?)
            }
            (Some("content"), Token::Text(text)) => self.fresh.push_str(text),
            _ => {}
        }
        Ok(())
    }

    fn take_preview(&mut self) -> Option<Preview> {
        let target = self.target.as_ref()?;
        // A last CR waits for the LF that may follow it.
        let held = self.fresh.split_off(self.fresh.len() - usize::from(self.fresh.ends_with('\r')));
        let text = target.file.plain(&std::mem::replace(&mut self.fresh, held)).into_owned();
        if text.is_empty() && self.shown.is_some() {
            return None;
        }
        let keep = self.shown.unwrap_or(0);
        self.shown = Some(keep + text.len());
        Some(Preview { path: target.location.shown.clone(), old: Arc::clone(target.view()), keep, text })
    }
}
