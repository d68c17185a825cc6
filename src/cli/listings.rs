//! Commands that print a list and end.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::ListArgs;
use crate::config::Folders;
use crate::session::{Catalog, Listing};
use crate::text::count;
use crate::text::visible::visible;

pub fn sessions(args: &ListArgs) -> Result<()> {
    let entry = |Listing { id, title, updated, messages }| {
        let updated = jiff::Timestamp::try_from(updated).unwrap_or_default();
        let local = updated.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M");
        let line = format!("{id}  {local}  {:>13}  {title}", count(messages, "message"));
        (line, json!({ "id": id, "title": title, "updated": format!("{updated:.0}"), "messages": messages }))
    };
    let sessions = Catalog::new(&Folders::find()?, &super::project()?).list();
    print(args, sessions.into_iter().map(entry).collect(), "This project has no sessions yet.")
}

/// Each entry is given as a line for people and as a value for programs.
fn print(args: &ListArgs, entries: Vec<(String, Value)>, when_empty: &str) -> Result<()> {
    let (lines, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    match args.json {
        true => writeln!(io::stdout(), "{}", Value::from(values))?,
        false if lines.is_empty() => super::say(when_empty),
        false => writeln!(io::stdout(), "{}", visible(&lines.join("\n")))?,
    }
    Ok(())
}
