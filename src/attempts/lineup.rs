//! Reads how many attempts the user wants, and by which models.

pub const MAX_ATTEMPTS: usize = 8;

/// The model of each attempt. `None` stands for the one in use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lineup(pub Vec<Option<String>>);

/// The text is neither a number of attempts nor a list of models.
#[derive(Debug, thiserror::Error)]
#[error(
    "give a number from 1 to {MAX_ATTEMPTS}, or up to {MAX_ATTEMPTS} models, as in a/one,b/two"
)]
pub struct LineupError;

impl std::str::FromStr for Lineup {
    type Err = LineupError;

    fn from_str(text: &str) -> Result<Self, LineupError> {
        if let Ok(number @ 1..=MAX_ATTEMPTS) = text.trim().parse() {
            return Ok(Self(vec![None; number]));
        }
        let models = Vec::from_iter(text.split(',').map(str::trim));
        if models.len() > MAX_ATTEMPTS || !models.iter().all(|model| model.contains('/')) {
            return Err(LineupError);
        }
        Ok(Self(
            models.into_iter().map(|model| Some(model.into())).collect(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lineup_is_a_number_or_a_list_of_models() {
        let read = |text: &str| Some(text.parse::<Lineup>().ok()?.0);
        assert_eq!(read("2"), Some(vec![None, None]));
        assert_eq!(
            read("a/x, b/y/z"),
            Some(vec![Some("a/x".into()), Some("b/y/z".into())])
        );
        for wrong in [
            "",
            "0",
            "9",
            "-1",
            "three",
            "a/x,",
            "a/x,2",
            &["a/x"; 9].join(","),
        ] {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }
}
