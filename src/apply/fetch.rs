use super::{Applied, ApplyContext};
use crate::conversation::Report;
use crate::conversation::effect::{Effect, Fetch};
use crate::net::page::{self, Page};
use crate::text::excerpt;
use crate::text::lines::Lines;

const MAX_REDIRECTS: u8 = 10;

pub async fn fetch(fetch: Fetch, stage: &ApplyContext<'_>) -> Applied {
    let limits = stage.limits;
    let failed = |why: &str| Report::failed(format!("{} was not fetched: {why}", excerpt(fetch.url.as_str(), 200)));
    Applied::Done(match stage.stop.run_until_cancelled(page::get(&fetch.url, limits)).await {
        None => Report::interrupted("The user stopped the turn."),
        Some(Err(why)) => failed(&why.to_string()),
        Some(Ok(Page::MovedTo(_))) if fetch.redirects == MAX_REDIRECTS => failed("it redirects without end"),
        Some(Ok(Page::MovedTo(url))) => {
            return Applied::Then(Effect::Fetch(Fetch { url, redirects: fetch.redirects + 1, ..fetch }), None);
        }
        Some(Ok(Page::Text(text))) => {
            let lines = Lines::new(text);
            crate::tools::page(
                &lines,
                fetch.first_line.min(lines.count().saturating_sub(1)),
                usize::MAX,
                limits.result_bytes(),
            )
            .0
        }
    })
}
