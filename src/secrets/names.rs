//! Tells from the name of a setting or a file whether it holds a secret.

use std::path::Path;

use crate::text::is_among;

/// A name that ends in one of these is that of a credential, however it is written. `PGPASSWORD` has
/// no break between its words.
const CREDENTIALS: &str = "secret password passwd passphrase apikey accesskey secretkey privatekey \
    authtoken accesstoken apitoken refreshtoken authorization sshpass dbpass mnemonic";
/// In code these have other meanings too, such as the key of a map or the token of a parser.
const SECRET_WORDS: &str =
    "key keys token tokens pat auth credential credentials creds salt pepper cookie";
/// A name with one of these last says something about a secret, and does not hold it.
const ABOUT_A_SECRET: &str = "file path dir folder home name id ids arn type sock socket host port \
    length size count ttl timeout expiry header prefix algorithm version sha hash \
    commit digest checksum fingerprint bucket model region env cmd command helper";
const PUBLIC: &str = "public publishable pub";
/// These follow a name to say which of several it is, as in `API_KEY_PROD`.
const VARIANTS: &str = "prod production dev development staging test live local old new base64 b64";

const FILE_NAMES: [&str; 18] = [
    ".envrc",
    ".flaskenv",
    ".dev.vars",
    ".npmrc",
    ".pypirc",
    ".netrc",
    "_netrc",
    ".git-credentials",
    ".yarnrc.yml",
    ".mcp.json",
    ".secrets",
    ".pgpass",
    ".my.cnf",
    "credentials",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const FILE_EXTENSIONS: [&str; 5] = ["env", "tfvars", "pem", "key", "p8"];
const SETTINGS_EXTENSIONS: [&str; 6] = ["json", "toml", "yml", "yaml", "ini", "properties"];
/// A file with one of these in its name shows which settings there are, with made-up values.
const EXAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// The value is public, or only says where a secret is. It is none, even if it looks random.
    Public,
    Plain,
    /// Such a word stands in the middle, as in `AUTH_PROVIDER`.
    NearSecret,
    /// A credential's word does, as in `DB_PASSWORD_READONLY`.
    NearCredential,
    /// It is a secret among settings, though not in code.
    Secret,
    Credential,
}

impl Naming {
    /// Code has a name before each of its signs, and nearly all can be ruled out by their last letters.
    pub fn of_word_in_text(name: &str) -> Self {
        const ENDINGS: [&str; 9] = [
            "key", "ken", "ret", "ord", "swd", "ase", "ass", "pwd", "ion",
        ];
        let ending = crate::text::tail(name, 3);
        if ENDINGS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(ending))
        {
            Self::of(name)
        } else {
            Self::Plain
        }
    }

    pub fn of(name: &str) -> Self {
        let mut words = words_of(name);
        while words.len() > 1 && words.last().is_some_and(|word| is_variant(word)) {
            words.pop();
        }
        let Some(last) = words.last() else {
            return Self::Plain;
        };
        let run_together = words.concat();
        let ends_in = |list: &str| list.split(' ').any(|ending| run_together.ends_with(ending));
        let has = |list: &str| words.iter().any(|word| is_among(word, list));
        // The shell keeps its folder in `PWD`.
        if is_among(last, ABOUT_A_SECRET) || has(PUBLIC) || is_among(name, "PWD OLDPWD") {
            Self::Public
        } else if ends_in(CREDENTIALS) || is_among(last, "pass pwd pw") {
            Self::Credential
        } else if is_among(last, SECRET_WORDS) || ends_in("token") {
            Self::Secret
        } else if has("pass")
            || CREDENTIALS
                .split(' ')
                .any(|word| run_together.contains(word))
        {
            Self::NearCredential
        } else if has(SECRET_WORDS) || ends_in("key session") {
            Self::NearSecret
        } else {
            Self::Plain
        }
    }
}

/// Whether people keep secrets in a file of this name.
pub fn is_secret_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
    let is_dotenv = name.strip_prefix(".env").is_some_and(|rest| {
        rest.is_empty() || rest.starts_with(['.', '-', '_', '~']) || rest.starts_with("rc.")
    });
    let has_credentials = (matches!(stem, "secrets" | "credentials") || stem.ends_with(".tfvars"))
        && SETTINGS_EXTENSIONS.contains(&extension);
    // Docker reads each secret from a file of its own.
    let is_one_secret = matches!(extension, "" | "txt")
        && path
            .parent()
            .is_some_and(|folder| folder.ends_with("secrets"));
    (is_dotenv
        || is_one_secret
        || has_credentials
        || FILE_NAMES.contains(&name.as_str())
        || FILE_EXTENSIONS.contains(&extension))
        && !name
            .split(['.', '-', '_'])
            .any(|part| EXAMPLES.contains(&part))
}

/// Splits `API_KEY`, `api-key` and `apiKey` alike, and gives the words in lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if follows_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
        follows_lower_case = character.is_ascii_lowercase();
    }
    let words = spaced.split(|character: char| !character.is_ascii_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    words.map(String::from).collect()
}

fn is_variant(word: &str) -> bool {
    let number = word.strip_prefix('v').unwrap_or(word);
    is_among(word, VARIANTS) || number.parse::<u8>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::Naming::{self, *};

    #[test]
    fn a_name_is_judged_by_its_last_word() {
        for (name, expected) in [
            ("AWS_SECRET_ACCESS_KEY", Credential),
            ("PGPASSWORD", Credential),
            ("apiKey", Credential),
            ("X-Api-Key", Credential),
            ("_authToken", Credential),
            ("API_KEY_PROD_2", Credential),
            ("GITHUB_TOKEN", Secret),
            ("MYSQL_PWD", Credential),
            ("SECRET_KEY_BASE", NearCredential),
            ("AUTH_PROVIDER", NearSecret),
            ("PORT", Public),
            ("PWD", Public),
            ("SSH_AUTH_SOCK", Public),
            ("DB_PASSWORD_FILE", Public),
            ("NEXT_PUBLIC_MAPS_KEY", Public),
            ("GIT_AUTHOR_EMAIL", Plain),
            ("KEYBOARD", Plain),
            ("", Plain),
        ] {
            assert_eq!(Naming::of(name), expected, "{name}");
        }
    }

    #[test]
    fn a_file_of_secrets_is_known_by_its_name() {
        for (names, expected) in [
            (
                ".env a/.env.local prod.env .env~ .ENV .envrc secrets.toml tls.key",
                true,
            ),
            (
                ".env.example example.env .environment env.py secrets.py key",
                false,
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(super::is_secret_file(name.as_ref()), expected, "{name}");
            }
        }
    }
}
