//! Paints the top of a review: the verdict of its checks, and what they have found.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::agent::CheckState;
use crate::check::{CheckReport, Verdict};
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, clip, hang, spread};

const OUTPUT_LINES: usize = 3;

/// The first row is the verdict. There are at most `height` rows, and never none.
pub fn rows(state: &CheckState, width: usize, height: usize, theme: &Theme) -> Vec<Line<'static>> {
    let without_report = |words: &str, rest: &str| {
        let spans = [
            Span::styled(words, theme.warning.patch(theme.strong)),
            Span::raw(rest),
        ];
        vec![clip(&spans, width)]
    };
    let report = match state {
        CheckState::Running => return without_report("Checking…", " what is taken now"),
        CheckState::Stale => {
            return without_report("Not checked", " as it is now. Press t to run the checks.");
        }
        CheckState::Done(report) => report,
    };
    let mut rows = vec![headline(report, width, theme)];
    let room = height.saturating_sub(1);
    let mut sentences: Vec<(&str, String, Style)> = Vec::new();
    sentences.extend(
        report
            .warnings()
            .into_iter()
            .map(|text| ("! ", text, theme.warning)),
    );
    sentences.extend(
        report
            .details()
            .into_iter()
            .map(|text| ("  ", text, theme.quiet)),
    );
    // Where no test is named, the output has to say what went wrong.
    if report.verdict != Verdict::Unchecked && report.newly_failing.is_empty() {
        let output = report.end_of_failure(OUTPUT_LINES).unwrap_or_default();
        let lines = output.lines().filter(|line| !line.trim().is_empty());
        let lines = lines.take(room.saturating_sub(sentences.len()));
        sentences
            .extend(lines.map(|line| ("│ ", crate::text::excerpt(line, width - 2), theme.quiet)));
    }
    // Each sentence gets a row before any gets a second.
    let mut spare = room.saturating_sub(sentences.len());
    for (mark, text, style) in sentences.iter().take(room) {
        let (mark, text) = (Span::styled(*mark, *style), Span::styled(text, *style));
        let wrapped = hang(
            mark.clone(),
            std::slice::from_ref(&text),
            width,
            Breaks::Words,
        );
        match spare.checked_sub(wrapped.len().saturating_sub(1)) {
            Some(left) => {
                spare = left;
                rows.extend(wrapped);
            }
            None => rows.push(clip(&[mark, text], width)),
        }
    }
    if sentences.len() > room
        && let Some(last) = rows.last_mut()
    {
        let more = format!(" +{} (o)", sentences.len() - room);
        *last = spread(&last.spans, &[Span::styled(more, theme.warning)], width);
    }
    rows
}

/// A long command gives way to the counts and the time.
fn headline(report: &CheckReport, width: usize, theme: &Theme) -> Line<'static> {
    let style = match report.verdict {
        Verdict::Passed => theme.good,
        Verdict::Failed => theme.error,
        Verdict::StillFailing | Verdict::Unchecked => theme.warning,
    };
    let figures = clip(&[Span::styled(report.figures(), theme.quiet)], width / 2);
    let start = [
        Span::styled(report.verdict.words(), style.patch(theme.strong)),
        Span::raw(format!(": {}", report.about())),
    ];
    let mut row = clip(&start, width - figures.width());
    row.extend(figures);
    row
}
