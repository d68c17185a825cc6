//! Loads the theme, and hands it to whatever draws a frame.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ratatui::style::{Color, Modifier, Style};

use crate::config::{ConfigError, toml_file, variable};
use crate::files::entries_in;
use crate::text::diff::Kind;
use crate::text::nearest;

const TERMINAL: &str = include_str!("../../../assets/themes/terminal.toml");
const DARK: &str = include_str!("../../../assets/themes/dark.toml");
const LIGHT: &str = include_str!("../../../assets/themes/light.toml");

/// This says why a theme cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum ThemeError {
    #[error(transparent)]
    File(#[from] ConfigError),
    #[error("there is no theme {name}; use auto, dark, light or terminal, or write {path}")]
    Missing { name: String, path: PathBuf },
    #[error("{path}: unknown key `{key}`; did you mean `{likely}`?")]
    UnknownKey {
        path: PathBuf,
        key: String,
        likely: &'static str,
    },
    #[error("{path}: `{key}` is not a style; write one like \"bold red on #202020\"")]
    BadStyle { path: PathBuf, key: String },
}

macro_rules! theme {
    ($($role:ident)*) => {
        /// A theme has a style for each role that text can play on the screen.
        #[derive(Clone, Debug, Default)]
        pub struct Theme { $(pub $role: Style),* }

        impl Theme {
            fn roles(&mut self) -> Vec<(&'static str, &mut Style)> {
                vec![$((stringify!($role).trim_start_matches("r#"), &mut self.$role)),*]
            }
        }
    };
}

theme!(quiet accent strong good warning error user selected heading code link added removed added_word removed_word
    keyword string comment number r#type function);

impl Theme {
    /// The styles of a diff's line and of its sign.
    pub fn of_diff_line(&self, kind: Kind) -> (Style, Style) {
        match kind {
            Kind::Same => Default::default(),
            Kind::Removed => (self.removed, self.error),
            Kind::Added => (self.added, self.good),
        }
    }

    /// Where a removed line is told by its text's colour, syntax colours would hide that.
    pub fn colours_syntax_of(&self, kind: Kind) -> bool {
        kind != Kind::Removed || self.removed.fg.is_none()
    }

    pub fn plain() -> Self {
        Self::load("terminal", None, Path::new("")).expect("the built-in themes are valid")
    }

    /// The built-in themes, and then those in `folder`.
    pub fn names(folder: &Path) -> Vec<String> {
        let mut own = Vec::new();
        for entry in entries_in(folder) {
            own.extend(
                entry
                    .file_name()
                    .to_string_lossy()
                    .strip_suffix(".toml")
                    .map(String::from),
            );
        }
        own.sort();
        ["auto", "dark", "light", "terminal"]
            .map(String::from)
            .into_iter()
            .chain(own)
            .collect()
    }

    /// `light` is what the terminal has said of its background. A file in `folder` goes over the
    /// terminal theme.
    pub fn load(name: &str, light: Option<bool>, folder: &Path) -> Result<Self, ThemeError> {
        let path = folder.join(format!("{name}.toml"));
        let mut theme = Self::default();
        theme.apply(TERMINAL, &path)?;
        // The tints of a diff are too coarse in 256 colours.
        let has_true_colour =
            variable("COLORTERM").is_some_and(|depth| depth == "truecolor" || depth == "24bit");
        let light = if has_true_colour { light } else { None };
        let source = match (name, light) {
            ("terminal", _) | ("auto", None) => String::new(),
            ("dark", _) | ("auto", Some(false)) => DARK.into(),
            ("light", _) | ("auto", Some(true)) => LIGHT.into(),
            _ => toml_file::read(&path)?.ok_or_else(|| ThemeError::Missing {
                name: name.into(),
                path: path.clone(),
            })?,
        };
        if variable("NO_COLOR").is_some() {
            for (_, style) in theme.roles() {
                style.fg = None;
                style.bg = None;
            }
        } else {
            theme.apply(&source, &path)?;
        }
        Ok(theme)
    }

    fn apply(&mut self, source: &str, path: &Path) -> Result<(), ThemeError> {
        let mut roles: BTreeMap<_, _> = self.roles().into_iter().collect();
        for (key, words) in toml_file::parse::<BTreeMap<String, String>>(source, path)? {
            let Some(role) = roles.get_mut(&*key) else {
                let likely = nearest(&key, roles.keys().copied()).unwrap_or_default();
                return Err(ThemeError::UnknownKey {
                    path: path.into(),
                    key,
                    likely,
                });
            };
            **role = style(&words).ok_or_else(|| ThemeError::BadStyle {
                path: path.into(),
                key,
            })?;
        }
        Ok(())
    }
}

fn style(text: &str) -> Option<Style> {
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match word {
            "on" => style.bg(words.next()?.parse().ok()?),
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            colour => style.fg(colour.parse::<Color>().ok()?),
        };
    }
    Some(style)
}

/// This holds the theme, and the time that one frame may spend on syntax colours.
pub struct RenderContext<'a> {
    theme: &'a Theme,
    deadline: Instant,
    /// Something was left plain, so another frame is due.
    pub starved: Cell<bool>,
}

impl<'a> RenderContext<'a> {
    pub fn new(theme: &'a Theme, deadline: Instant) -> Self {
        Self {
            theme,
            deadline,
            starved: Cell::new(false),
        }
    }

    pub fn has_time(&self) -> bool {
        if Instant::now() >= self.deadline {
            self.starved.set(true);
        }
        !self.starved.get()
    }
}

impl std::ops::Deref for RenderContext<'_> {
    type Target = Theme;

    fn deref(&self) -> &Theme {
        self.theme
    }
}
