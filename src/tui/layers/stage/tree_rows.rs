//! Paints the rows of a review's tree.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::state::ReviewState;
use super::ticks::Share;
use super::tree::Row;
use crate::stage::StagedFile;
use crate::text::count;
use crate::text::diff::Counts;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::clip;

const INDENT: usize = 2;
/// Deeper rows are not indented further, so that their names stay in view.
const MAX_DEPTH: usize = 6;

/// The columns of a row's box.
pub fn box_columns(row: &Row) -> Range<usize> {
    let start = 2 + INDENT * row.depth.min(MAX_DEPTH);
    start..start + 3
}

pub fn tree_row(state: &ReviewState, index: usize, width: usize, theme: &Theme) -> Line<'static> {
    let tree = &state.files.shown().tree;
    let (row, is_selected) = (tree.row(index), index == tree.selected());
    let margin = format!(
        "{:1$}",
        if is_selected { "›" } else { "" },
        box_columns(row).start
    );
    let name = match &row.folder {
        Some(folder) => format!("{} {}", if folder.is_open { '▾' } else { '▸' }, row.name),
        None => row.name.clone(),
    };
    let name = Span::styled(
        name,
        if is_selected {
            theme.accent
        } else {
            Style::default()
        },
    );
    let mut spans = vec![Span::styled(margin, theme.accent)];
    spans.extend(described(state, row, name, theme));
    clip(&spans, width)
}

/// Lists the files of the selected folder, in the place of a diff.
pub fn folder_rows(
    state: &ReviewState,
    width: usize,
    height: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let shown = state.files.shown();
    let Some(files) = shown.tree.selected_row().map(|row| row.files.clone()) else {
        return Vec::new();
    };
    let listed = if files.len() > height {
        height.saturating_sub(1)
    } else {
        height
    };
    let mut rows = Vec::new();
    for file in files.clone().take(listed) {
        let name = shown
            .diffs
            .file(file)
            .map(|file| file.path.clone())
            .unwrap_or_default();
        let row = Row {
            depth: 0,
            name,
            files: file..file + 1,
            folder: None,
        };
        rows.push(clip(
            &described(state, &row, row.name.clone().into(), theme),
            width,
        ));
    }
    if files.len() > listed {
        rows.push(Line::styled(
            format!("and {} more", files.len() - listed),
            theme.quiet,
        ));
    }
    rows
}

/// The row's box, its name, and all that there is to know of its files.
fn described(
    state: &ReviewState,
    row: &Row,
    name: Span<'static>,
    theme: &Theme,
) -> Vec<Span<'static>> {
    let diffs = &state.files.shown().diffs;
    let staged = if state.files.shows_only_newer() {
        &[]
    } else {
        &state.files.staged.files[row.files.clone()]
    };
    let mut spans = Vec::new();
    if !staged.is_empty() {
        let tick = match state.ticks.share(row.files.clone()) {
            Share::Nothing => "[ ] ",
            Share::Part => "[~] ",
            Share::Whole => "[x] ",
        };
        spans.push(Span::styled(tick, theme.quiet));
    }
    spans.push(name);
    let mut add = |text: String, style| spans.push(Span::styled(format!("  {text}"), style));
    for (text, style) in alarms(state, staged, theme) {
        add(text, style);
    }
    if let Some(folder) = &row.folder {
        add(count(row.files.len(), "file"), theme.quiet);
        if let Some(origin) = &folder.moved_from {
            add(format!("moved from {origin}"), theme.quiet);
        }
    }
    let counts: Counts = match staged {
        [] => row
            .files
            .clone()
            .filter_map(|file| diffs.counts(file))
            .sum(),
        [only] => only.shown.counts(),
        _ => staged.iter().map(StagedFile::counts).sum(),
    };
    if counts != Counts::default() {
        spans.push(Span::styled(format!("  +{}", counts.added), theme.good));
        spans.push(Span::styled(format!(" -{}", counts.removed), theme.error));
    }
    let mut add = |text: String, style| spans.push(Span::styled(format!("  {text}"), style));
    if let errors @ 1.. = staged.iter().map(|file| file.errors.len()).sum() {
        add(count(errors, "error"), theme.error);
    }
    let file = diffs.file(row.files.start).filter(|_| row.folder.is_none());
    if let Some(file) = file.filter(|file| !file.label.is_empty()) {
        add(file.label.clone(), theme.quiet);
    }
    let inside = row
        .folder
        .as_ref()
        .map(|folder| format!("{}/", folder.path));
    let is_here = |path: &str| {
        file.is_some_and(|file| file.path == path)
            || inside
                .as_ref()
                .is_some_and(|folder| path.starts_with(folder))
    };
    if let comments @ 1.. = state.comments.count_where(is_here) {
        add(count(comments, "comment"), theme.user);
    }
    if !staged.is_empty() {
        match state.ticks.count_viewed(row.files.clone()) {
            0 => {}
            viewed if viewed == staged.len() => add("✓".into(), theme.quiet),
            viewed => add(format!("{viewed} viewed"), theme.quiet),
        }
    }
    spans
}

/// What no fold may hide: conflicts, cautions and what the checks have found.
fn alarms(state: &ReviewState, files: &[StagedFile], theme: &Theme) -> Vec<(String, Style)> {
    let mut alarms = Vec::new();
    if files.iter().any(StagedFile::is_conflict) {
        alarms.push(("conflict".into(), theme.error));
    }
    if files.iter().any(|file| !file.cautions.is_empty()) {
        alarms.push(("caution".into(), theme.warning));
    }
    for finding in state
        .checks
        .report()
        .iter()
        .flat_map(|report| &report.findings)
    {
        let is_about = |file: &StagedFile| {
            let old_name = file.change.renamed_from.as_ref().map(|old| old.shown());
            finding
                .paths
                .iter()
                .any(|path| *path == file.shown.path || old_name == Some(path))
        };
        if files.iter().any(is_about) {
            alarms.push((finding.label().into(), theme.warning));
        }
    }
    alarms
}
