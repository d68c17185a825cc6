//! Writes a session as Markdown, or as one HTML file. Whatever anyone wrote stays text in both.

use std::sync::Arc;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::conversation::{Message, Outcome, Step, paired};
use crate::text::visible::visible;

const STYLE: &str = ":root{color-scheme:light dark}body{font:16px/1.5 system-ui;max-width:52rem;margin:2rem auto;padding:0 1rem}\
    pre{background:#8882;padding:.7rem;white-space:pre-wrap}td,th{border:1px solid #8885;padding:.2rem .6rem}table{border-collapse:collapse}";

pub fn markdown(messages: &[Arc<Message>]) -> String {
    let mut sections = Vec::new();
    for group in messages.chunk_by(|_, next| next.follows_calls()) {
        if let Message::ActionFinished(finished) = &*group[0] {
            sections.push(fenced("text", &finished.for_user));
        }
        let Some(step) = paired(group).next() else {
            continue;
        };
        match step {
            Step::User(prompt) => {
                sections.extend(["## You".into(), fenced("text", &prompt.text)]);
                sections.extend(
                    prompt
                        .attachments
                        .iter()
                        .map(|file| fenced("text", &format!("[{}]\n{}", file.label, file.text))),
                );
                sections.push("## redraft".into());
            }
            Step::Note(_) => {}
            Step::Model(reply, outcomes) => {
                sections.push(defused(&reply.text()));
                sections.extend(outcomes.iter().map(|outcome| outcome_section(outcome)));
            }
        }
    }
    sections.retain(|section| !section.trim().is_empty());
    visible(&(sections.join("\n\n") + "\n")).into_owned()
}

fn outcome_section(outcome: &Outcome) -> String {
    let report = &outcome.report;
    let heading = format!(
        "{} {} {}",
        report.status.mark(),
        outcome.name,
        outcome.subject
    );
    let heading = match report.for_screen.summary.as_str() {
        "" => heading,
        summary => format!("{heading}  ({summary})"),
    };
    if report.for_screen.patch.is_empty() {
        fenced("text", &format!("{heading}\n{}", report.shown_output()))
    } else {
        fenced("diff", &format!("{heading}\n{}", report.for_screen.patch))
    }
}

pub fn html(messages: &[Arc<Message>]) -> String {
    let mut page = format!(
        "<!doctype html>\n<meta charset=\"utf-8\">\n<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>redraft session</title>\n<style>{STYLE}</style>\n"
    );
    let source = markdown(messages);
    let harmless = Parser::new_ext(
        &source,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    )
    .map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::Link {
            link_type,
            dest_url,
            title,
            id,
        }) if !is_web(&dest_url) => Event::Start(Tag::Link {
            link_type,
            dest_url: "".into(),
            title,
            id,
        }),
        other => other,
    });
    pulldown_cmark::html::push_html(&mut page, harmless);
    page
}

fn is_web(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// Puts `text` in a fence that is longer than any run of backticks inside it.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(
        text.split(|c| c != '`')
            .map(str::len)
            .max()
            .unwrap_or(0)
            .max(2)
            + 1,
    );
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}

/// Keeps the model's Markdown as it is, unless some of it would act, load something or run on past
/// its end.
fn defused(text: &str) -> String {
    if Parser::new(text).any(|event| is_harmful(&event)) || leaves_code_open(text.trim()) {
        fenced("markdown", text)
    } else {
        text.trim().into()
    }
}

fn is_harmful(event: &Event<'_>) -> bool {
    match event {
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
        Event::Start(Tag::Link { dest_url, .. }) => dest_url.contains(':') && !is_web(dest_url),
        _ => false,
    }
}

/// Whether a paragraph after this text would be taken for code.
fn leaves_code_open(text: &str) -> bool {
    Parser::new(&format!("{text}\n\nmore")).last() == Some(Event::End(TagEnd::CodeBlock))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_would_swallow_the_next_section_is_open() {
        for (text, is_open) in [
            ("```\ncode", true),
            ("````\ncode\n```", true),
            ("```\ncode\n    ```", true),
            ("```\ncode\n```", false),
            ("```\ncode\n````", false),
            ("> ```\n> code\n> ```", false),
            ("- ```\n  code", false),
        ] {
            assert_eq!(leaves_code_open(text), is_open, "{text}");
        }
    }
}
