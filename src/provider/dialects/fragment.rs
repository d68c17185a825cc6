//! Decodes text that a server has cut into JSON strings at any point.

use serde_json::value::RawValue;

use crate::provider::failure::ProviderError;

/// This decodes the JSON strings that make up one text, where a server may part `\ud83d` from its
/// `\ude00`.
#[derive(Default)]
pub struct Fragments {
    first_half: String,
}

impl Fragments {
    pub fn decode(&mut self, raw: &RawValue) -> Result<String, ProviderError> {
        let joined;
        let mut source = raw.get();
        if !self.first_half.is_empty() {
            joined = source.replacen(
                '"',
                &format!("\"{}", std::mem::take(&mut self.first_half)),
                1,
            );
            source = &joined;
        }
        match serde_json::from_str(source) {
            Ok(text) => Ok(text),
            Err(error) => self
                .hold_back(source)
                .ok_or_else(|| ProviderError::malformed(&error)),
        }
    }

    /// Decodes a string that ends in the first half of a surrogate pair, and keeps that half for
    /// the next string.
    fn hold_back(&mut self, source: &str) -> Option<String> {
        let open = source.strip_suffix('"')?;
        let (start, escape) = open.split_at_checked(open.len().checked_sub(r"\ud83d".len())?)?;
        let unit = u16::from_str_radix(escape.strip_prefix(r"\u")?, 16).ok()?;
        if !(0xd800..0xdc00).contains(&unit) {
            return None;
        }
        let text = serde_json::from_str(&format!("{start}\"")).ok()?;
        self.first_half = escape.into();
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_surrogate_pair_survives_being_parted() {
        let mut fragments = Fragments::default();
        let decode = |raw: &str| {
            fragments
                .decode(serde_json::from_str(raw).unwrap())
                .unwrap()
        };
        assert_eq!(
            [r#""a\ud83d""#, r#""""#, r#""\ude00b""#]
                .map(decode)
                .concat(),
            "a😀b"
        );
    }
}
