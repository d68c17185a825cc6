//! Looks models up in the catalogue: the built-in one, and the one that the user has fetched.
//!
//! A catalogue is text. Its first line has its date and its source, and each other line has a
//! model's name and its facts as JSON. Only a line that is asked for is parsed, so its size does
//! not slow a launch.

use std::borrow::Cow;

use super::bedrock;
use super::choice::ModelChoice;
use super::cloud::Cloud;
use super::folders::Folders;
use super::models::ModelFacts;

const BUILT_IN: &str = include_str!("../../assets/models.txt");
/// Each row has the start of a maker's model names, and the maker's own provider.
const MAKERS: [(&str, &str); 3] = [
    ("claude-", "anthropic"),
    ("gemini-", "gemini"),
    ("gpt-", "openai"),
];

/// What is known of well-known models.
pub struct Catalogue {
    /// The newest comes first, and counts first.
    texts: Vec<Cow<'static, str>>,
}

impl Catalogue {
    pub fn load(folders: &Folders) -> Self {
        let mut texts = vec![Cow::Borrowed(BUILT_IN)];
        if let Ok(fetched) = std::fs::read_to_string(folders.catalogue_file()) {
            // Both start with their dates, so this finds a fetched one that an upgrade has
            // overtaken.
            let is_newer = fetched.split(' ').next() >= BUILT_IN.split(' ').next();
            texts.insert(if is_newer { 0 } else { 1 }, fetched.into());
        }
        Self { texts }
    }

    /// Says where the newest facts come from.
    pub fn source(&self) -> String {
        let first_line = self.texts[0].lines().next().unwrap_or_default();
        let (date, source) = first_line.split_once(' ').unwrap_or_default();
        format!("{source}, as of {date}")
    }

    /// Each name has the form `PROVIDER/MODEL`. One may come twice.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.lines().map(|(name, _)| name)
    }

    pub fn ids_of(&self, provider: &str) -> impl Iterator<Item = &str> {
        self.names()
            .filter_map(move |name| name.strip_prefix(provider)?.strip_prefix('/'))
    }

    /// The models that are worth offering to the users of this server.
    pub fn ids_at(&self, server: &ModelChoice) -> impl Iterator<Item = &str> {
        self.ids_of(&server.provider)
            .filter(|id| server.cloud != Some(Cloud::Bedrock) || bedrock::takes(id, server))
    }

    pub fn get(&self, name: &str) -> Option<ModelFacts> {
        let entries = self.lines().filter(|(known, _)| *known == name);
        entries
            .filter_map(|(_, facts)| serde_json::from_str(facts).ok())
            .reduce(ModelFacts::or)
    }

    /// The facts of the nearest relative that is no newer, for a model that is not listed. A price
    /// is never guessed.
    pub fn of_family(&self, provider: &str, id: &str) -> Option<ModelFacts> {
        let by_maker = || {
            MAKERS.iter().find_map(|(start, maker)| {
                self.nearest_relative(maker, crate::text::span(id, id.find(start)?..))
            })
        };
        let relative = by_maker().or_else(|| self.nearest_relative(provider, id))?;
        Some(ModelFacts {
            price: None,
            long_price: None,
            ..self.get(&relative)?
        })
    }

    fn nearest_relative(&self, provider: &str, id: &str) -> Option<String> {
        let name = ModelName::of(id);
        let relatives = self.ids_of(provider).map(|id| (ModelName::of(id), id));
        let (_, nearest) = relatives
            .filter(|(other, _)| other.words.first() == name.words.first())
            .filter(|(other, _)| !other.version.is_empty() && other.version <= name.version)
            .max_by_key(|(other, _)| {
                (
                    other.shared_words(&name),
                    other.version.clone(),
                    usize::MAX - other.words.len(),
                )
            })?;
        Some(format!("{provider}/{nearest}"))
    }

    fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.texts.iter().flat_map(|text| text.lines().skip(1));
        lines.filter_map(|line| line.split_once(' '))
    }
}

/// A model's id in its parts: `claude-opus-5-6` has the words claude and opus, and the version 5.6.
pub struct ModelName<'a> {
    pub words: Vec<&'a str>,
    pub version: Vec<u32>,
}

impl<'a> ModelName<'a> {
    pub fn of(id: &'a str) -> Self {
        let mut name = Self {
            words: Vec::new(),
            version: Vec::new(),
        };
        for part in id.split(['-', '.', '@', ':']) {
            match part.parse() {
                Ok(number @ ..100) => name.version.push(number),
                // A larger number is a date.
                Ok(_) => {}
                Err(_) => name.words.push(part),
            }
        }
        name
    }

    fn shared_words(&self, other: &Self) -> usize {
        self.words
            .iter()
            .zip(&other.words)
            .take_while(|(ours, theirs)| ours == theirs)
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_line_has_a_window() {
        let catalogue = Catalogue {
            texts: vec![BUILT_IN.into()],
        };
        for name in catalogue.names() {
            assert!(
                catalogue
                    .get(name)
                    .is_some_and(|facts| facts.context_window.is_some()),
                "{name}"
            );
        }
    }

    #[test]
    fn an_unknown_model_takes_after_its_nearest_older_relative() {
        let names = [
            "anthropic/claude-opus-4-1",
            "anthropic/claude-opus-5-5",
            "anthropic/claude-haiku-5-7",
            "openai/gpt-6-sol",
            "openai/gpt-6-sol-health",
            "xai/grok-4.7",
        ];
        let lines: String = names
            .iter()
            .zip(1..)
            .map(|(name, n)| format!("\n{name} {{\"context_window\":{n}}}"))
            .collect();
        let catalogue = Catalogue {
            texts: vec![lines.into()],
        };
        for (provider, id, relative) in [
            ("anthropic", "claude-opus-5-9", Some(2)),
            ("anthropic", "claude-opus-4-1-20250805", Some(1)),
            ("anthropic", "claude-novel-6", Some(3)),
            ("bedrock", "global.anthropic.claude-opus-6-v1:0", Some(2)),
            ("proxy", "gpt-7-sol", Some(4)),
            ("xai", "grok-5", Some(6)),
            ("anthropic", "claude-3-haiku", None),
            ("local", "gpt-oss-20b", None),
            ("local", "grok-5", None),
        ] {
            let window = catalogue
                .of_family(provider, id)
                .and_then(|facts| facts.context_window);
            assert_eq!(window, relative, "{id}");
        }
    }
}
