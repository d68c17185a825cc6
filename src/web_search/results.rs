//! Gathers what a search has found, and writes it out for the model.

use serde_json::Value;
use url::Url;

use crate::text::{excerpt, is_web_address, shorten};

pub const MAX_PAGES: usize = 8;
const MAX_TITLE: usize = 200;
const MAX_EXCERPT: usize = 800;
const MAX_ADDRESS_BYTES: usize = 2000;
const MAX_SUMMARY_BYTES: usize = 4000;

/// The pages that were found, in the order that they were added.
#[derive(Default)]
pub struct Results {
    pages: Vec<Page>,
    /// A provider's model says in its own words what it has read.
    pub summary: String,
}

struct Page {
    address: Url,
    title: String,
    excerpt: String,
}

impl Results {
    /// Adds a page, or adds to what is known of it. Anything but a web address is passed over.
    pub fn add(&mut self, address: &Value, title: &Value, text: &str) {
        let address = address
            .as_str()
            .filter(|text| text.len() <= MAX_ADDRESS_BYTES);
        let address = address.and_then(|text| Url::parse(text).ok());
        let Some(address) = address.filter(is_web_address) else {
            return;
        };
        let title = excerpt(title.as_str().unwrap_or_default(), MAX_TITLE);
        let text = excerpt(text, MAX_EXCERPT);
        if let Some(known) = self.pages.iter_mut().find(|page| page.address == address) {
            if known.title.is_empty() {
                known.title = title;
            }
            if !known.excerpt.contains(&text) {
                known.excerpt = excerpt(&format!("{} {text}", known.excerpt), MAX_EXCERPT);
            }
        } else if self.pages.len() < MAX_PAGES {
            self.pages.push(Page {
                address,
                title,
                excerpt: text,
            });
        }
    }

    pub fn count(&self) -> usize {
        self.pages.len()
    }

    pub fn for_model(&self) -> String {
        // With no page behind it, a summary would pass the model's memory off as a finding.
        if self.pages.is_empty() {
            return "Nothing was found.".into();
        }
        let mut parts = Vec::new();
        for (number, page) in (1..).zip(&self.pages) {
            let lines = [&page.title, page.address.as_str(), &page.excerpt];
            let lines = Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty()));
            parts.push(format!("{number}. {}", lines.join("\n")));
        }
        if !self.summary.trim().is_empty() {
            parts.push(format!(
                "A model's summary of these:\n{}",
                shorten(self.summary.trim(), MAX_SUMMARY_BYTES)
            ));
        }
        parts.join("\n\n")
    }
}
