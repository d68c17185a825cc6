//! Fetches one web page. A redirect is a new effect, so that a new site asks.

use crate::conversation::Report;
use crate::effect::{Effect, Fetch};
use crate::net::page::{self, Page};
use crate::text::excerpt;
use crate::text::lines::Lines;
use crate::worktree::{Executed, RunContext};

const MAX_REDIRECTS: u8 = 10;

pub async fn fetch(fetch: Fetch, context: &RunContext<'_>) -> Executed {
    let failed = |why: &str| {
        Report::failed(format!(
            "{} was not fetched: {why}",
            excerpt(fetch.url.as_str(), 200)
        ))
    };
    let report = match context
        .stop
        .run_until_cancelled(page::get(&fetch.url, context.limits))
        .await
    {
        None => Report::interrupted("The user stopped the turn."),
        Some(Err(why)) => failed(&why.to_string()),
        Some(Ok(Page::MovedTo(_))) if fetch.redirects == MAX_REDIRECTS => {
            failed("it redirects without end")
        }
        Some(Ok(Page::MovedTo(url))) => {
            let effect = Effect::Fetch(Fetch {
                url,
                redirects: fetch.redirects + 1,
                ..fetch
            });
            return Executed::FollowUp {
                effect,
                so_far: None,
            };
        }
        Some(Ok(Page::Text(text))) => {
            let lines = Lines::new(text);
            let first = fetch.first_line.min(lines.count().saturating_sub(1));
            let (report, _) =
                crate::tools::page(&lines, first, usize::MAX, context.limits.result_bytes());
            report
        }
    };
    Executed::Done(report)
}
