//! Reads the arguments of a command as settings, whose names tell which of them are secret.

use super::names::Naming;
use crate::text::is_among;

/// These programs take a password after a short option, joined to it or as the next word.
const PASSWORD_OPTIONS: [(&str, &str); 2] = [
    (
        "mysql mysqldump mysqladmin mariadb mongo mongosh sshpass",
        "-p",
    ),
    ("redis-cli valkey-cli", "-a"),
];

/// Gives each argument a name and a value. The value is always the end of the argument.
pub fn arguments_as_settings(command: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let runs = |programs| {
        let mut names = command.iter().filter_map(|word| word.rsplit('/').next());
        names.any(|name| is_among(name, programs))
    };
    let password_option = PASSWORD_OPTIONS
        .into_iter()
        .find_map(|(programs, option)| runs(programs).then_some(option));
    // To docker and others, `-u A:B` is a user and a group.
    let is_curl = runs("curl");

    command.array_windows().map(move |[before, word]| {
        if let Some(option) = password_option {
            if before == option && !word.starts_with('-') {
                return ("password", word.as_str());
            }
            if let Some(password) = word.strip_prefix(option) {
                return ("password", password);
            }
        }
        match as_setting(before, word) {
            ("u" | "user" | "--user", login)
                if let Some((_, password)) = login.split_once(':')
                    && is_curl =>
            {
                ("password", password)
            }
            ("H" | "header" | "--header", line)
                if let Some((name, value)) = line.split_once(':') =>
            {
                (name, value.trim_start())
            }
            setting => setting,
        }
    })
}

fn as_setting<'a>(before: &'a str, word: &'a str) -> (&'a str, &'a str) {
    let is_value = before.starts_with('-') && !before.contains('=') && !word.starts_with('-');
    let option = is_value.then(|| before.trim_start_matches('-'));
    // A password may have a `=` in it, and so may an address or a header.
    let is_whole = option
        .is_some_and(|option| matches!(Naming::of(option), Naming::Credential | Naming::Secret));
    match word.split_once('=') {
        Some((name, value)) if !is_whole && !name.contains([':', ' ']) => (name, value),
        _ => (option.unwrap_or("argument"), word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_argument_gets_the_name_that_speaks_for_it() {
        for (line, name, value) in [
            ("serve --token abc", "token", "abc"),
            ("serve --token=abc", "--token", "abc"),
            ("serve --token abc==", "token", "abc=="),
            ("serve --token=abc next", "argument", "next"),
            ("docker run -e KEY=abc", "KEY", "abc"),
            ("curl -u me:abc", "password", "abc"),
            ("curl -H 'X-Key: a=b'", "X-Key", "a=b"),
            (
                "curl https://a.test/?b=c",
                "argument",
                "https://a.test/?b=c",
            ),
            ("/usr/bin/mysql -pabc", "password", "abc"),
            ("redis-cli -a abc", "password", "abc"),
            ("mkdir -p abc", "p", "abc"),
        ] {
            let words = shlex::split(line).unwrap();
            let last = arguments_as_settings(&words).last();
            assert_eq!(last, Some((name, value)), "{line}");
        }
    }
}
