//! Turns a file's bytes into text and back, without loss.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

const BOM: char = '\u{feff}';
/// A stray byte in a UTF-8 file travels as this private-use code point plus its value.
const STRAY_BYTES: u32 = 0x10_FE00;
/// This many bytes of a file decide what kind it is.
const SAMPLE: usize = 64 * 1024;

/// This says which byte of a UTF-16 unit comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ByteOrder {
    Little,
    Big,
}

/// A charset maps characters to bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Charset {
    #[default]
    Utf8,
    Utf8WithStrayBytes,
    Utf16(ByteOrder),
    Legacy(&'static encoding_rs::Encoding),
}

/// An encoding holds what is needed to write a text in the way that its file was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    charset: Charset,
    bom: bool,
}

/// This error names a character that the file's encoding cannot hold.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the file is encoded as {encoding}, which cannot hold '{character}' (U+{:04X}); use an escape or another character", *character as u32)]
pub struct Unencodable {
    character: char,
    encoding: &'static str,
}

/// Returns the text without its BOM, or `None` for binary data. Encoding the text again gives
/// exactly `bytes`.
pub fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let (mut text, charset) = match utf16_order(bytes) {
        Some(order) => (decode_utf16(bytes, order)?, Charset::Utf16(order)),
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
        let marked = if self.bom {
            format!("{BOM}{text}")
        } else {
            text.to_owned()
        };
        match self.charset {
            Charset::Utf8 => Ok(marked.into_bytes()),
            Charset::Utf8WithStrayBytes => Ok(encode_damaged_utf8(&marked)),
            Charset::Utf16(ByteOrder::Little) => {
                Ok(marked.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Charset::Utf16(ByteOrder::Big) => {
                Ok(marked.encode_utf16().flat_map(u16::to_be_bytes).collect())
            }
            Charset::Legacy(encoding) => encode_legacy(text, encoding),
        }
    }
}

fn stray_byte(character: char) -> Option<u8> {
    u8::try_from((character as u32).checked_sub(STRAY_BYTES)?).ok()
}

/// Gives the byte order for a UTF-16 BOM, or for mostly Latin UTF-16 without one.
fn utf16_order(bytes: &[u8]) -> Option<ByteOrder> {
    match bytes {
        [0xFF, 0xFE, ..] => Some(ByteOrder::Little),
        [0xFE, 0xFF, ..] => Some(ByteOrder::Big),
        _ => [ByteOrder::Little, ByteOrder::Big]
            .into_iter()
            .find(|&order| is_mostly_ascii(bytes, order)),
    }
}

fn is_mostly_ascii(bytes: &[u8], order: ByteOrder) -> bool {
    let (pairs, _) = bytes[..bytes.len().min(SAMPLE)].as_chunks::<2>();
    let narrow = pairs
        .iter()
        .filter_map(|&pair| u8::try_from(utf16_unit(pair, order)).ok());
    let ascii = narrow
        .filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        .count();
    pairs.len() >= 2 && ascii * 10 >= pairs.len() * 8
}

fn utf16_unit(pair: [u8; 2], order: ByteOrder) -> u16 {
    match order {
        ByteOrder::Little => u16::from_le_bytes(pair),
        ByteOrder::Big => u16::from_be_bytes(pair),
    }
}

fn decode_utf16(bytes: &[u8], order: ByteOrder) -> Option<String> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return None;
    };
    let units = pairs.iter().map(|&pair| utf16_unit(pair, order));
    char::decode_utf16(units)
        .map(|unit| unit.ok().filter(|&c| c != '\0'))
        .collect()
}

/// Reads UTF-8 that a few foreign bytes were pasted into.
fn decode_damaged_utf8(bytes: &[u8]) -> Option<(String, Charset)> {
    let mut text = String::new();
    let mut sound = 0;
    let mut stray = 0;
    for chunk in bytes.utf8_chunks() {
        if chunk
            .valid()
            .chars()
            .any(|character| stray_byte(character).is_some())
        {
            return None;
        }
        sound += chunk
            .valid()
            .chars()
            .filter(|character| !character.is_ascii())
            .count();
        stray += chunk.invalid().len();
        text.push_str(chunk.valid());
        text.extend(
            chunk
                .invalid()
                .iter()
                .filter_map(|&byte| char::from_u32(STRAY_BYTES + u32::from(byte))),
        );
    }
    if sound < stray && !text.starts_with(BOM) {
        return None;
    }
    Some((text, Charset::Utf8WithStrayBytes))
}

fn encode_damaged_utf8(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

fn encode_legacy(
    text: &str,
    encoding: &'static encoding_rs::Encoding,
) -> Result<Vec<u8>, Unencodable> {
    if let Some(bytes) = encode_exactly(text, encoding) {
        return Ok(bytes);
    }
    let culprit = text
        .chars()
        .find(|c| encode_exactly(c.encode_utf8(&mut [0; 4]), encoding).is_none());
    Err(Unencodable {
        character: culprit.unwrap_or('?'),
        encoding: encoding.name(),
    })
}

fn encode_exactly(text: &str, encoding: &'static encoding_rs::Encoding) -> Option<Vec<u8>> {
    let (bytes, _, replaced) = encoding.encode(text);
    // Some encoders quietly substitute a look-alike, so only the way back is proof.
    if replaced || encoding.decode_without_bom_handling(&bytes).0 != text {
        return None;
    }
    Some(bytes.into_owned())
}

fn decode_legacy(bytes: &[u8]) -> (String, Charset) {
    let first_foreign = bytes
        .iter()
        .position(|byte| !byte.is_ascii())
        .unwrap_or(0)
        .saturating_sub(100);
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
    (
        fallback.decode_without_bom_handling(bytes).0.into_owned(),
        Charset::Legacy(fallback),
    )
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
        assert_eq!(
            encoding.encode("é → x"),
            Err(Unencodable {
                character: '→',
                encoding: "windows-1252"
            })
        );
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
