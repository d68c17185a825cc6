//! Where each part goes on the screen.

use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::app::App;
use super::wrap::{Breaks, clip, wrap};

/// From this width the pane sits beside the transcript, and below it under it.
const SIDE_BY_SIDE: u16 = 120;
const PANE_PERCENT: u32 = 60;

impl App {
    pub fn draw(&mut self, frame: &mut Frame<'_>, now: Instant) {
        let screen = frame.area();
        let mut free = screen.inner(Margin::new(u16::from(screen.width > 20), 0));
        let (width, spinner) = (usize::from(free.width), self.status.spinner(now));

        let status = self.status.row(self.agent.mode(), &self.hint(now), width, &self.theme);
        let shows_status = free.height > 3;
        paint(frame, take_bottom(&mut free, shows_status.into()), &[status]);
        let composer_rows = self.editor().height(free.width).min((free.height / 3).max(1));
        self.editor().draw(frame, take_bottom(&mut free, composer_rows));
        self.rule(frame, take_bottom(&mut free, shows_status.into()));
        let alerts = self.alerts(width, now);
        let alert_rows = (alerts.len() as u16).min(free.height / 3);
        paint(frame, take_bottom(&mut free, alert_rows), &alerts);

        let shows_diff = self.prompt.as_ref().map_or(self.pane.is_open(), |prompt| prompt.is_diff());
        if shows_diff && screen.width >= SIDE_BY_SIDE {
            let pane_width = (u32::from(free.width) * PANE_PERCENT / 100) as u16;
            let pane = Rect { x: free.right() - pane_width, width: pane_width, ..free };
            paint(frame, pane, &self.pane_rows(pane, now));
            let divider = vec![Line::styled("│", self.theme.quiet); free.height.into()];
            paint(frame, Rect { x: pane.x - 2, width: 1, ..free }, &divider);
            free.width -= pane_width + 3;
        } else if shows_diff || self.prompt.is_some() || self.picker.is_some() {
            let rows = self.pane_rows(Rect { height: free.height - free.height / 4, ..free }, now);
            paint(frame, take_bottom(&mut free, rows.len() as u16), &rows);
            self.rule(frame, take_bottom(&mut free, 1));
        }

        let rows = match self.transcript.is_empty() {
            true => self.welcome(free.width.into()),
            false => self.transcript.rows(free.width.into(), free.height.into(), spinner, &self.theme),
        };
        paint(frame, free, &rows);
    }

    fn pane_rows(&mut self, area: Rect, now: Instant) -> Vec<Line<'static>> {
        let (width, height) = (area.width.into(), area.height.into());
        if let Some((picker, _)) = &mut self.picker {
            return picker.rows(width, height, &self.theme);
        }
        match &mut self.prompt {
            Some(prompt) => prompt.rows(width, height, now, &self.theme),
            None => self.pane.rows(width, height, self.status.spinner(now), &self.theme),
        }
    }

    fn alerts(&self, width: usize, now: Instant) -> Vec<Line<'static>> {
        let alerts = self
            .status
            .alerts(now)
            .flat_map(|text| wrap(&[Span::styled(text, self.theme.warning)], width, Breaks::Words));
        let queued = |text: &String| {
            clip(&[Span::styled(format!("next: {}", crate::text::excerpt(text, width)), self.theme.quiet)], width)
        };
        alerts.chain(self.queued.iter().map(queued)).chain(self.todos.rows(width, &self.theme)).collect()
    }

    fn hint(&self, now: Instant) -> String {
        match self.status.busy_since {
            Some(_) if self.picker.is_some() => "↑↓ choose · enter · esc cancel".into(),
            Some(_) if self.prompt.as_ref().is_some_and(|prompt| prompt.words.is_some()) => {
                "enter send · esc back".into()
            }
            Some(_) if self.prompt.is_some() => "↑↓ scroll · esc stop".into(),
            Some(since) => format!(
                "{} {}{} s · esc stop",
                self.status.spinner(now),
                self.status.waiting(now),
                (now - since).as_secs()
            ),
            None if !self.transcript.follows() => "end: back to the newest".into(),
            None => "ctrl+j new line · /help".into(),
        }
    }

    fn welcome(&self, width: usize) -> Vec<Line<'static>> {
        let text = format!(
            "\n\nSay what you want changed. Each change streams in as a diff.\n{}; Shift+Tab switches.",
            self.agent.mode().promise()
        );
        wrap(
            &[Span::styled("\nredraft", self.theme.strong), Span::styled(text, self.theme.quiet)],
            width,
            Breaks::Words,
        )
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
