//! Turns a file's bytes into text and back, without loss.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

const BOM: char = '\u{feff}';
/// A stray byte in a UTF-8 file travels as this private-use code point plus its value.
const STRAY_BYTES: u32 = 0x10_FE00;
/// How much of a file decides what kind it is.
const SAMPLE: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Charset {
    #[default]
    Utf8,
    Utf8WithStrayBytes,
    Utf16 {
        big_endian: bool,
    },
    Legacy(&'static encoding_rs::Encoding),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    charset: Charset,
    bom: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the file is encoded as {encoding}, which cannot hold '{character}' (U+{:04X}); use an escape or another character", *character as u32)]
pub struct Unencodable {
    character: char,
    encoding: &'static str,
}

/// The text without its BOM, or `None` for binary data. Encoding the text again gives exactly `bytes`.
pub fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let (mut text, charset) = match utf16_order(bytes) {
        Some(big_endian) => (decode_utf16(bytes, big_endian)?, Charset::Utf16 { big_endian }),
        None if bytes[..bytes.len().min(SAMPLE)].contains(&0) => return None,
        None => match std::str::from_utf8(bytes) {
            Ok(text) => (text.to_owned(), Charset::Utf8),
            Err(_) => decode_damaged_utf8(bytes).unwrap_or_else(|| decode_legacy(bytes)),
        },
    };
    let bom = text.starts_with(BOM);
    if bom {
        text.remove(0);
    }
    Some((text, Encoding { charset, bom }))
}

impl Encoding {
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Unencodable> {
        let characters = self.bom.then_some(BOM).into_iter().chain(text.chars());
        Ok(match self.charset {
            Charset::Utf8 => [if self.bom { "\u{feff}" } else { "" }, text].concat().into_bytes(),
            Charset::Utf8WithStrayBytes => characters.fold(Vec::new(), |mut bytes, character| {
                match stray_byte(character) {
                    Some(byte) => bytes.push(byte),
                    None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                }
                bytes
            }),
            Charset::Utf16 { big_endian } => {
                let order = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                characters.collect::<String>().encode_utf16().flat_map(order).collect()
            }
            Charset::Legacy(encoding) => {
                let holds = |text: &str| {
                    let (bytes, _, replaced) = encoding.encode(text);
                    // Some encoders quietly substitute a look-alike, so only the way back is proof.
                    (!replaced && encoding.decode_without_bom_handling(&bytes).0 == text).then(|| bytes.into_owned())
                };
                return holds(text).ok_or_else(|| Unencodable {
                    character: text.chars().find(|c| holds(c.encode_utf8(&mut [0; 4])).is_none()).unwrap_or('?'),
                    encoding: encoding.name(),
                });
            }
        })
    }
}

fn stray_byte(character: char) -> Option<u8> {
    u8::try_from((character as u32).checked_sub(STRAY_BYTES)?).ok()
}

/// `Some(big_endian)` for a UTF-16 BOM, or for mostly Latin UTF-16 without one.
fn utf16_order(bytes: &[u8]) -> Option<bool> {
    let units = bytes[..bytes.len().min(SAMPLE)].chunks_exact(2);
    let mostly_ascii = |high: usize| {
        let is_ascii = |unit: &&[u8]| {
            unit[high] == 0 && (unit[1 - high].is_ascii_graphic() || unit[1 - high].is_ascii_whitespace())
        };
        units.len() >= 2 && units.clone().filter(is_ascii).count() * 10 >= units.len() * 8
    };
    match bytes {
        [0xFF, 0xFE, ..] => Some(false),
        [0xFE, 0xFF, ..] => Some(true),
        _ if mostly_ascii(1) => Some(false),
        _ => mostly_ascii(0).then_some(true),
    }
}

fn decode_utf16(bytes: &[u8], big_endian: bool) -> Option<String> {
    let (units, []) = bytes.as_chunks::<2>() else { return None };
    let order = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    char::decode_utf16(units.iter().copied().map(order)).map(|unit| unit.ok().filter(|&c| c != '\0')).collect()
}

/// UTF-8 that a few foreign bytes were pasted into.
fn decode_damaged_utf8(bytes: &[u8]) -> Option<(String, Charset)> {
    let (mut text, mut sound, mut stray) = (String::new(), 0, 0);
    for chunk in bytes.utf8_chunks() {
        if chunk.valid().chars().any(|character| stray_byte(character).is_some()) {
            return None;
        }
        sound += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        stray += chunk.invalid().len();
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(STRAY_BYTES + u32::from(byte))));
    }
    (sound >= stray || text.starts_with(BOM)).then_some((text, Charset::Utf8WithStrayBytes))
}

fn decode_legacy(bytes: &[u8]) -> (String, Charset) {
    let first_foreign = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0).saturating_sub(100);
    let sample = &bytes[first_foreign..bytes.len().min(first_foreign + SAMPLE)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, first_foreign + sample.len() == bytes.len());
    let guess = detector.guess(None, Utf8Detection::Deny);
    let (text, damaged) = guess.decode_without_bom_handling(bytes);
    if !damaged && guess.encode(&text).0 == bytes {
        return (text.into_owned(), Charset::Legacy(guess));
    }
    // Every byte sequence survives a round trip through Windows-1252.
    let fallback = encoding_rs::WINDOWS_1252;
    (fallback.decode_without_bom_handling(bytes).0.into_owned(), Charset::Legacy(fallback))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn common_encodings_read_as_their_text() {
        let japanese = "// これは日本語のコメントです。設定を読み込みます。\n";
        let russian = "# Это комментарий на русском языке\n";
        let cases: [(&[u8], &str); 6] = [
            (b"\xEF\xBB\xBFx=1\n", "x=1\n"),
            (b"\xFF\xFEn\0\n\0", "n\n"),
            (b"\0a\0b\0\n", "ab\n"),
            (b"# caf\xE9 cr\xE8me\n", "# café crème\n"),
            (&encoding_rs::SHIFT_JIS.encode(japanese).0, japanese),
            (&encoding_rs::WINDOWS_1251.encode(russian).0, russian),
        ];
        for (bytes, text) in cases {
            assert_eq!(decode(bytes).unwrap().0, text);
        }
        assert_eq!(decode(b"\x7fELF\x02\x01\0\0\0\0"), None);
    }

    #[test]
    fn a_character_that_does_not_fit_is_named() {
        let (_, encoding) = decode(b"caf\xE9 cr\xE8me").unwrap();
        assert_eq!(encoding.encode("é → x"), Err(Unencodable { character: '→', encoding: "windows-1252" }));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn whatever_decodes_encodes_to_the_same_bytes(start in "(|\u{feff}|日本語のé)", rest in prop::collection::vec(1..=255u8, 0..40)) {
            let bytes = [start.as_bytes(), &rest].concat();
            if let Some((text, encoding)) = decode(&bytes) {
                prop_assert_eq!(encoding.encode(&text).unwrap(), bytes);
            }
        }
    }
}
