//! Decides where each part goes on the screen.

use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

use super::components::field::Field;
use super::components::transcript::Activity;
use super::components::welcome;
use super::layers::{Panel, Placement};
use super::render::hyperlink::LinkSupport;
use super::render::theme::{RenderContext, Theme};
use super::tab::Tab;
use super::window::Window;

/// From this width on, a diff sits beside the transcript. On a narrower screen it goes underneath.
const SIDE_BY_SIDE_WIDTH: u16 = 120;
const SIDE_PANEL_PERCENT: u32 = 62;
/// With fewer free rows than this, a panel may take them all.
const MIN_HEIGHT_TO_SHARE: u16 = 16;
/// These hold the model's last sentence, a gap, the call's row and a rule.
const MIN_TRANSCRIPT_ROWS: u16 = 5;
const MIN_HEIGHT_FOR_TABS: u16 = 10;
/// On a lower screen, the to-do list gives way to a diff.
const TALL_SCREEN: u16 = 36;

/// Draws from the bottom up: the status line, the field, the alerts, a panel, and the transcript in
/// what is left. Returns whether something was left uncoloured at `colour_until`.
pub fn draw(
    frame: &mut Frame<'_>,
    window: &Window,
    tab_bar: Option<Line<'_>>,
    Tab {
        view,
        layers,
        panel_area,
        ..
    }: &mut Tab,
    now: Instant,
    colour_until: Instant,
) -> bool {
    let theme = &*window.theme;
    let context = RenderContext::new(theme, colour_until);
    let screen = frame.area();
    let mut free = screen.inner(Margin::new(u16::from(screen.width > 20), 0));
    // A tiny screen goes without the status line and the rule above the field.
    let optional_row = u16::from(free.height > 3);

    if let Some(bar) = tab_bar
        && free.height >= MIN_HEIGHT_FOR_TABS
    {
        paint(frame, free, &[bar]);
        free.y += 1;
        free.height -= 1;
    }
    let status_area = take_bottom(&mut free, optional_row);
    if let Some(vim) = &view.composer.vim {
        vim.show_selection(&mut view.composer.field, theme.selected);
    }
    draw_field(
        frame,
        &mut free,
        layers.field().unwrap_or(&mut view.composer.field),
        theme,
    );
    draw_rule(frame, take_bottom(&mut free, optional_row), theme);
    let needs_room = screen.height < TALL_SCREEN && (!layers.is_empty() || view.pane.is_open());
    let alerts = view.alerts(needs_room, free.width.into(), now, theme);
    let alert_rows = (alerts.len() as u16).min(free.height / 3);
    paint(frame, take_bottom(&mut free, alert_rows), &alerts);

    if let Some(board) = &view.board {
        let height = if layers.is_empty() {
            free.height / 2
        } else {
            free.height / 6
        };
        let rows = board.rows(
            free.width.into(),
            height.into(),
            view.status.spinner(now),
            theme,
        );
        paint(frame, take_bottom(&mut free, rows.len() as u16), &rows);
    }

    let placement = match layers.top() {
        Some(layer) => layer.placement(),
        None if view.pane.is_open() => Placement::Beside,
        None => Placement::Below,
    };
    let whole = free;
    *panel_area = draw_panel(frame, &mut free, placement, theme, |area| {
        let panel = Panel {
            hides_transcript: area == whole,
            width: area.width.into(),
            height: area.height.into(),
            is_armed: layers.is_armed(now),
            keymap: &window.keymap,
            context: &context,
        };
        match layers.rows(&panel, now) {
            Some(rows) => rows,
            None => view.panel_rows(panel.width, panel.height, now, &context),
        }
    });

    view.transcript_area = free;
    let project = window.config.as_ref().map(|config| config.workspace.root());
    let rows = if view.transcript.is_empty() {
        welcome::rows(
            project,
            view.agent.mode(),
            &window.keymap,
            free.width.into(),
            theme,
        )
    } else {
        let activity = Activity {
            spinner: view.status.spinner(now),
            asking: view.asking.as_ref().filter(|_| layers.has_question()),
        };
        view.transcript
            .rows(free.width.into(), free.height.into(), activity, &context)
    };
    paint(frame, free, &rows);
    if let Some(project) = project.filter(|_| window.links != LinkSupport::None) {
        let links = view.transcript.links(&rows, project);
        window.links.paint(&links, free, frame.buffer_mut());
    }

    // The status line comes last, since its hint depends on where the transcript has come to rest.
    let hint = match layers.top() {
        Some(layer) => layer.hint(&window.keymap),
        None => view.hint(now, &window.keymap),
    };
    let vim = view
        .composer
        .vim
        .as_ref()
        .filter(|_| layers.field().is_none());
    let vim_mode = vim.map(|vim| vim.label() + " · ").unwrap_or_default();
    let status = view.status.row(
        &vim_mode,
        view.agent.mode(),
        &hint,
        status_area.width.into(),
        theme,
    );
    paint(frame, status_area, &[status]);
    context.starved.get()
}

fn draw_field(frame: &mut Frame<'_>, free: &mut Rect, field: &mut Field, theme: &Theme) {
    let margin = if free.width > 10 { 2 } else { 0 };
    let rows = field
        .height(free.width - margin)
        .min((free.height / 3).max(1));
    let area = take_bottom(free, rows);
    paint(
        frame,
        Rect {
            width: margin,
            ..area
        },
        &[Line::styled("›", theme.accent)],
    );
    field.draw(
        frame,
        Rect {
            x: area.x + margin,
            width: area.width - margin,
            ..area
        },
        theme.quiet,
    );
}

/// Draws the one thing, if any, that shares the screen with the transcript. `rows_in` is given its
/// largest area. Returns the area that it has got.
fn draw_panel(
    frame: &mut Frame<'_>,
    free: &mut Rect,
    placement: Placement,
    theme: &Theme,
    rows_in: impl FnOnce(Rect) -> Vec<Line<'static>>,
) -> Rect {
    match placement {
        Placement::Beside | Placement::BesideOrFullScreen
            if frame.area().width >= SIDE_BY_SIDE_WIDTH =>
        {
            let width = (u32::from(free.width) * SIDE_PANEL_PERCENT / 100) as u16;
            let area = Rect {
                x: free.right() - width,
                width,
                ..*free
            };
            paint(frame, area, &rows_in(area));
            let border = vec![Line::styled("│", theme.quiet); free.height.into()];
            paint(
                frame,
                Rect {
                    x: area.x - 2,
                    width: 1,
                    ..*free
                },
                &border,
            );
            free.width -= width + 3;
            area
        }
        Placement::FullScreen | Placement::BesideOrFullScreen => {
            let area = take_bottom(free, free.height);
            paint(frame, area, &rows_in(area));
            area
        }
        Placement::Beside | Placement::Below => {
            let for_transcript = if free.height < MIN_HEIGHT_TO_SHARE {
                0
            } else {
                (free.height / 5).max(MIN_TRANSCRIPT_ROWS)
            };
            let rows = rows_in(Rect {
                height: free.height - for_transcript,
                ..*free
            });
            let area = take_bottom(free, rows.len() as u16);
            paint(frame, area, &rows);
            if !rows.is_empty() {
                draw_rule(frame, take_bottom(free, 1), theme);
            }
            area
        }
    }
}

fn draw_rule(frame: &mut Frame<'_>, area: Rect, theme: &Theme) {
    paint(
        frame,
        area,
        &[Line::styled("─".repeat(area.width.into()), theme.quiet)],
    );
}

fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    area.height -= rows;
    Rect {
        y: area.bottom(),
        height: rows,
        ..*area
    }
}

fn paint(frame: &mut Frame<'_>, area: Rect, rows: &[Line<'_>]) {
    for (row, place) in rows.iter().zip(area.rows()) {
        frame.render_widget(row, place);
    }
}
