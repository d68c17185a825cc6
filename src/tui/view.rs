//! Where each part goes on the screen.

use std::sync::Arc;
use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::app::App;
use super::overlay::Overlay;
use crate::text::excerpt;
use crate::tui::input::keymap::Action;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::wrap::{Breaks, clip, hang, pad, wrap};

/// From this width the pane sits beside the transcript, and below it under it.
const SIDE_BY_SIDE: u16 = 120;
const PANE_PERCENT: u32 = 62;
const HELP_COLUMN: usize = 39;

impl App {
    /// Whether something was left uncoloured at `deadline`.
    pub fn draw(&mut self, frame: &mut Frame<'_>, now: Instant, deadline: Instant) -> bool {
        let (screen, theme) = (frame.area(), Arc::clone(&self.theme));
        let (mut free, context) =
            (screen.inner(Margin::new(u16::from(screen.width > 20), 0)), RenderContext::new(&theme, deadline));
        let roomy = u16::from(free.height > 3);
        let status = take_bottom(&mut free, roomy);
        self.draw_bottom(frame, &mut free, roomy, now);

        let review = self.prompt.as_ref().map(|prompt| prompt.review());
        let shows_diff = self.overlay.is_none() && review.map_or(self.pane.is_open(), |review| review.is_some());
        let whole = matches!(self.overlay, Some(Overlay::Changes(_)))
            || (shows_diff && review.flatten().is_some_and(|review| review.full_screen));
        if shows_diff && !whole && screen.width >= SIDE_BY_SIDE {
            let pane_width = (u32::from(free.width) * PANE_PERCENT / 100) as u16;
            let pane = Rect { x: free.right() - pane_width, width: pane_width, ..free };
            paint(frame, pane, &self.panel(pane, now, &context));
            paint(
                frame,
                Rect { x: pane.x - 2, width: 1, ..free },
                &vec![Line::styled("│", theme.quiet); free.height.into()],
            );
            free.width -= pane_width + 3;
        } else {
            let rows = self.panel(
                Rect { height: free.height - if whole || free.height < 16 { 0 } else { free.height / 5 }, ..free },
                now,
                &context,
            );
            let height = if whole { free.height } else { rows.len() as u16 };
            paint(frame, take_bottom(&mut free, height), &rows);
            self.rule(frame, take_bottom(&mut free, u16::from(!rows.is_empty())));
        }

        let mark = if self.prompt.is_some() { '?' } else { self.status.spinner(now) };
        self.transcript_area = free;
        let rows = match self.transcript.is_empty() {
            true => self.welcome(free.width.into()),
            false => self.transcript.rows(free.width.into(), free.height.into(), mark, &context),
        };
        paint(frame, free, &rows);
        // Last, since its hint depends on where the transcript has come to rest.
        paint(frame, status, &[self.status.row(self.agent.mode(), &self.hint(now), status.width.into(), &theme)]);
        context.starved.get()
    }

    fn draw_bottom(&mut self, frame: &mut Frame<'_>, free: &mut Rect, roomy: u16, now: Instant) {
        let width = usize::from(free.width);
        let (margin, placeholder) = (if free.width > 10 { 2 } else { 0 }, self.theme.quiet);
        let rows = self.field().height(free.width - margin).min((free.height / 3).max(1));
        let area = take_bottom(free, rows);
        paint(frame, Rect { width: margin, ..area }, &[Line::styled("›", self.theme.accent)]);
        self.field().draw(frame, Rect { x: area.x + margin, width: area.width - margin, ..area }, placeholder);
        self.rule(frame, take_bottom(free, roomy));
        let alerts = self.alerts(width, now);
        paint(frame, take_bottom(free, (alerts.len() as u16).min(free.height / 3)), &alerts);
    }

    /// The one thing, if any, that shares the screen with the transcript.
    fn panel(&mut self, area: Rect, now: Instant, context: &RenderContext<'_>) -> Vec<Line<'static>> {
        let (width, height) = (area.width.into(), area.height.into());
        match (&mut self.overlay, &mut self.prompt) {
            (Some(Overlay::Pick(picker, _)), _) => picker.rows(width, height, context),
            (Some(Overlay::Changes(viewer)), _) => viewer.rows(width, height, context),
            (Some(Overlay::Keys), _) => self.keys(width),
            (Some(_), _) => Vec::new(),
            (None, Some(prompt)) => prompt.rows(&mut self.pane, width, height, now, context),
            (None, None) if self.completion.current().is_some() => self.completion.rows(width, context),
            (None, None) => self.pane.rows(&format!("{} writing", self.status.spinner(now)), width, height, context),
        }
    }

    fn keys(&self, width: usize) -> Vec<Line<'static>> {
        let typed = [
            ("@", "attach a file, or path:3-9"),
            ("/", "commands"),
            ("!", "run a command yourself"),
            ("↑", "history, or take back"),
        ];
        let keys: Vec<_> = typed.into_iter().chain(self.keymap.help()).collect();
        let height = keys.len().div_ceil((width / HELP_COLUMN).max(1));
        let cell = |(key, help): &(&str, &str)| {
            let mut cell = clip(&[Span::styled(format!("{key:<11}"), self.theme.accent), (*help).into()], HELP_COLUMN);
            pad(&mut cell, HELP_COLUMN, Default::default());
            cell
        };
        (0..height).map(|row| keys.iter().skip(row).step_by(height).flat_map(cell).collect()).collect()
    }

    fn alerts(&self, width: usize, now: Instant) -> Vec<Line<'static>> {
        let alerts = self
            .status
            .alerts(now)
            .flat_map(|text| wrap(&[Span::styled(text, self.theme.warning)], width, Breaks::Words));
        let steering = self.agent.steering().into_iter().map(|text| ("at the next step", text));
        let waiting = steering.chain(self.queued.iter().map(|prompt| ("after this turn", excerpt(&prompt.text, 300))));
        let waiting = waiting.map(|(when, text)| {
            clip(&[Span::styled(format!("{when} (↑ takes it back): "), self.theme.quiet), text.into()], width)
        });
        alerts.chain(waiting).chain(self.todos.rows(width, &self.theme)).collect()
    }

    fn hint(&self, now: Instant) -> String {
        let key = |action| self.keymap.name(action);
        match (&self.overlay, &self.prompt, self.status.busy_since) {
            (Some(overlay), ..) => overlay.hint().into(),
            (_, Some(prompt), _) if prompt.words.is_some() => {
                format!("{} send · {} back", key(Action::Send), key(Action::Stop))
            }
            (_, Some(_), _) => format!("↑↓ scroll · {} stop", key(Action::Stop)),
            (.., Some(since)) => {
                let also = match () {
                    () if self.pane.is_open() => format!("{} stop with a note · ", key(Action::StopWithNote)),
                    () if !self.composer.is_empty() => {
                        format!("{} steer · {} queue · ", key(Action::Send), key(Action::Queue))
                    }
                    () => self.status.waiting(now),
                };
                format!("{also}{} {} s · {} stop", self.status.spinner(now), (now - since).as_secs(), key(Action::Stop))
            }
            _ if !self.transcript.follows() => "end: back to the newest".into(),
            _ if !self.composer.is_empty() => format!("{} new line", key(Action::NewLine)),
            _ => format!("{} keys", key(Action::Help)),
        }
    }

    fn welcome(&self, width: usize) -> Vec<Line<'static>> {
        let project = self
            .ui_config
            .as_ref()
            .map(|ui_config| ui_config.workspace.root().display().to_string())
            .unwrap_or_default();
        let title =
            [Span::styled("redraft", self.theme.heading), Span::styled(format!("  {project}"), self.theme.quiet)];
        let lessons = [
            "Say what you want. @ attaches a file, and / lists the commands.".into(),
            format!(
                "Each change streams in as a diff. {}; {} switches.",
                self.agent.mode().promise(),
                self.keymap.name(Action::Mode)
            ),
            format!("{} stops a turn, and /undo takes back what it changed.", self.keymap.name(Action::Stop)),
        ];
        let lesson = |(number, text): (u8, String)| {
            hang(Span::styled(format!("{number}  "), self.theme.accent), &[text.into()], width, Breaks::Words)
        };
        [Line::default(), clip(&title, width), Line::default()]
            .into_iter()
            .chain((1..).zip(lessons).flat_map(lesson))
            .collect()
    }

    fn rule(&self, frame: &mut Frame<'_>, area: Rect) {
        paint(frame, area, &[Line::styled("─".repeat(area.width.into()), self.theme.quiet)]);
    }
}

fn take_bottom(area: &mut Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    area.height -= rows;
    Rect { y: area.bottom(), height: rows, ..*area }
}

fn paint(frame: &mut Frame<'_>, area: Rect, rows: &[Line<'_>]) {
    for (row, place) in rows.iter().zip(area.rows()) {
        frame.render_widget(row, place);
    }
}
