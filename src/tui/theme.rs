use ratatui::style::Style;

#[derive(Clone, Debug)]
pub struct Theme {
    pub quiet: Style,
    pub accent: Style,
    pub strong: Style,
    pub good: Style,
    pub warning: Style,
    pub error: Style,
    pub added: Style,
    pub removed: Style,
}

impl Default for Theme {
    /// The terminal's own colours, which read on light and dark alike.
    fn default() -> Self {
        let plain = Style::new();
        Self {
            quiet: plain.dim(),
            accent: plain.cyan(),
            strong: plain.bold(),
            good: plain.green(),
            warning: plain.yellow(),
            error: plain.red(),
            added: plain.green(),
            removed: plain.red(),
        }
    }
}
