//! Matches commands against rules. An allow rule has to be certain, and a deny rule only has to be
//! likely.

use super::shell::{Script, Word, program};
use crate::config::Rule;
use crate::text::{matches_wildcard, starts_with_words};

/// The second word of these programs says what they will do.
const WITH_SUBCOMMANDS: [&str; 16] = [
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "deno", "uv", "pip", "poetry", "make", "just",
    "dotnet", "mvn", "gradle", "mix",
];
/// After these subcommands, it is the next word that says so.
const WITH_OWN_SUBCOMMANDS: [&str; 6] = ["run", "exec", "x", "dlx", "tool", "config"];
/// Most of git's other subcommands look with one option and destroy with the next, as `branch`
/// does.
const HARMLESS_GIT_SUBCOMMANDS: [&str; 10] = [
    "status",
    "diff",
    "log",
    "show",
    "blame",
    "grep",
    "ls-files",
    "rev-parse",
    "add",
    "commit",
];
/// These programs do much the same whatever their arguments.
const ONE_JOB: [&str; 14] = [
    "ls", "pwd", "wc", "cat", "head", "tail", "grep", "diff", "echo", "which", "pytest", "ruff",
    "mypy", "tsc",
];

pub fn covers(rule: &Rule, words: &[Word]) -> bool {
    let length_fits =
        words.len() == rule.words.len() || (rule.open && words.len() > rule.words.len());
    let fits = |(pattern, word): (&String, &Word)| {
        word.as_deref()
            .is_some_and(|word| matches_wildcard(pattern, word))
    };
    length_fits && words.iter().all(Option::is_some) && rule.words.iter().zip(words).all(fits)
}

/// This says whether a deny rule holds for a script.
#[derive(Debug, PartialEq, Eq)]
pub enum Denial<'a> {
    None,
    /// A rule would hold if what is unknown turned out so.
    Possible,
    By(&'a Rule),
}

/// This says how a word counts whose value is known only when the command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnknownWord {
    FitsNothing,
    FitsAnything,
}

pub fn denial<'a>(rules: &'a [Rule], script: &Script) -> Denial<'a> {
    let first = |unknown: UnknownWord| {
        let mut commands = script
            .parts
            .iter()
            .map(|part| &part.words)
            .chain(&script.wrapped);
        commands.find_map(|words| rules.iter().find(|rule| catches(rule, words, unknown)))
    };
    match first(UnknownWord::FitsNothing) {
        Some(rule) => Denial::By(rule),
        None if first(UnknownWord::FitsAnything).is_some()
            || (script.opaque && !rules.is_empty()) =>
        {
            Denial::Possible
        }
        None => Denial::None,
    }
}

/// Looks past the program's folder, and past options with their values: `git push *` catches
/// `/bin/git -C . push`. A `*` at the end of the rule or by itself may stand for several words.
fn catches(rule: &Rule, words: &[Word], unknown: UnknownWord) -> bool {
    let mut wanted = rule.words.iter().peekable();
    let mut after_option = false;
    let mut after_star = false;
    for (index, word) in words.iter().enumerate() {
        let Some(&pattern) = wanted.peek() else {
            return rule.open || rule.words.last().is_some_and(|last| last.ends_with('*'));
        };
        let Some(word) = word else {
            if unknown == UnknownWord::FitsAnything {
                return true;
            }
            if !after_option {
                return false;
            }
            // The unknown word is taken for the option's value.
            after_option = false;
            continue;
        };
        let is_option = word.starts_with(['-', '+']);
        let name = if index == 0 { program(word) } else { word };
        // In Claude Code's rules, a last `:*` stands for all that may follow.
        if wanted.len() == 1
            && pattern
                .strip_suffix(":*")
                .is_some_and(|start| starts_with_words(name, start))
        {
            return true;
        }
        if matches_wildcard(pattern, word)
            || (index == 0 && matches_wildcard(program(pattern), name))
        {
            after_star = *pattern == "*";
            wanted.next();
        } else if index == 0
            || !(is_option || after_option || after_star || pattern.starts_with('-'))
        {
            return false;
        }
        after_option = is_option;
    }
    wanted.peek().is_none()
}

/// Makes the rule that "always" would add for this simple command: as wide as is safe, and no
/// wider.
pub fn narrow(words: &[Word]) -> Option<Rule> {
    let words: Vec<&str> = words.iter().map(Option::as_deref).collect::<Option<_>>()?;
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic)
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "-_:".contains(c))
    };
    let kept = match words[..] {
        [program, ..] if ONE_JOB.contains(&program) => Some(1),
        ["git", verb, ..] => HARMLESS_GIT_SUBCOMMANDS.contains(&verb).then_some(2),
        [program, verb, ..]
            if WITH_SUBCOMMANDS.contains(&program)
                && is_name(verb)
                && !WITH_OWN_SUBCOMMANDS.contains(&verb) =>
        {
            Some(2)
        }
        [program, verb, name, ..]
            if WITH_SUBCOMMANDS.contains(&program) && verb == "run" && ONE_JOB.contains(&name) =>
        {
            Some(3)
        }
        ["python" | "python3", "-m", "pytest" | "unittest", ..] => Some(3),
        _ => None,
    };
    let words = &words[..kept.unwrap_or(words.len())];
    let rule = Rule {
        words: words.iter().map(|&word| word.into()).collect(),
        open: kept.is_some(),
    };
    let survives_storing =
        rule.to_string().len() <= 200 && Rule::try_from(rule.to_string()).as_ref() == Ok(&rule);
    if !survives_storing || words.iter().any(|word| word.contains(['*', '\n'])) {
        return None;
    }
    Some(rule)
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::shell::Part;

    fn rules(texts: &[&str]) -> Vec<Rule> {
        texts
            .iter()
            .map(|text| text.to_string().try_into().unwrap())
            .collect()
    }

    #[test]
    fn an_allow_rule_covers_one_simple_command() {
        let rules = rules(&["ls *", "git status", "npm run test:*"]);
        let allowed = |command: &str| {
            let script = Script::parse(command);
            let is_covered = |part: &Part| rules.iter().any(|rule| covers(rule, &part.words));
            script.plain && script.parts.iter().all(is_covered)
        };
        for command in [
            "ls",
            "ls -l 'a b' *.rs \"c\"",
            "git status && ls | ls",
            "ls 2>&1",
            "ls 2>/dev/null",
            "ls > /dev/null 2>&1",
            "ls &>/dev/null </dev/null",
            "ls \\\n -l\nls",
            "ls 'a\nb' \"c\nd\"",
            "npm run test:unit",
            "ls '$(x)' # note",
            "ls \"^a$\" \"a$\\|b$\"",
        ] {
            assert!(allowed(command), "{command}");
        }
        for command in [
            "ls && touch m",
            "ls; touch m",
            "ls | sh",
            "ls > m",
            "ls >/dev/null/../m",
            "ls >/dev/nul l",
            "ls >m/dev/null",
            "ls > m /dev/null",
            "ls >&m",
            "ls < m",
            "ls $(touch m)",
            "ls `touch m`",
            "ls \"$(touch m)\"",
            "ls <(touch m)",
            "ls\ntouch m",
            "ls & touch m",
            "ls\\\tx",
            "ls\\\t",
            "ls\n\\touch m",
            "ls a\n\n\\touch m",
            "ls &",
            "X=1 ls",
            "(ls)",
            "ls $X",
            "ls \"$X$\"",
            "ls a$\"b\"",
            "ls \"$\\\n(touch m)\"",
            "ls '",
            "lsblk",
            "./ls",
            "git status -s",
            "git tag t",
            "ls <<E\n$(touch m)\nE",
            "ls\r#;touch m",
            "ls a\\\n#;touch m",
            "",
            "npm run test:a b",
            "ls() { touch m; }; ls",
        ] {
            assert!(!allowed(command), "{command}");
        }
    }

    #[test]
    fn a_deny_rule_sees_through_the_usual_disguises() {
        let rules = rules(&["git push *", "export *", "git tag:*"]);
        let judge = |command: &str| denial(&rules, &Script::parse(command));
        for command in [
            "git push",
            "ls && git push -f",
            "echo $(git push)",
            "/usr/bin/git push",
            "git -C . push",
            "'git' pu\\sh",
            "X=1 git push > m",
            "env A=1 git push",
            "timeout 5 bash -c 'git push'",
            "eval git push",
            "if true; then git push; fi",
            "git >m push",
            "git -C $D push",
            "cd . && git 2>&1 push",
            "bash -euo pipefail -c 'git push'",
            "bash -c -o pipefail 'git push'",
            "sudo -u me git push",
            "find . -exec git push \\;",
        ] {
            assert_eq!(judge(command), Denial::By(&rules[0]), "{command}");
        }
        assert_eq!(judge("export A=1"), Denial::By(&rules[1]));
        assert_eq!(judge("git tag -d v1"), Denial::By(&rules[2]));
        for command in [
            "bash -euo pipefail <<'E'\nx\nE",
            "bash --norc <x",
            "x | bash -s -- y",
            "x | sh /dev/stdin",
            "source <(x)",
            "env -S 'git push'",
            "echo push | xargs git",
            "git $VERB",
            "$GIT push",
            "echo git push | sh",
            "git {push,}",
            "ls\n\\git push",
            "git '",
        ] {
            assert_eq!(judge(command), Denial::Possible, "{command}");
        }
        for command in [
            "git commit -m push",
            "echo git push",
            "git log $RANGE",
            "ls $HOME",
            "command -v bash",
            "bash --version",
            "find \"$PWD\" -name a",
            "bash a.sh $PWD",
            "bash -eo pipefail a.sh -c",
            "source $HOME/.profile",
            "ls | xargs git log",
            "timeout 5 cat $f",
            "cat <<'E'\na\\\nE",
        ] {
            assert_eq!(judge(command), Denial::None, "{command}");
        }
    }

    #[test]
    fn a_deny_rule_of_another_agents_catches_all_that_it_does_there() {
        for (rule, command, is_denied) in [
            ("Bash(git tag*)", "git tag v1", true),
            ("Shell(git:tag*)", "git tag v1", true),
            ("Bash(dd if=:*)", "dd if=a of=b", true),
            ("Bash(mkfs:*)", "/sbin/mkfs.ext4 -V", true),
            ("Bash(npm run test:*)", "npm run test:unit", true),
            ("Bash(git * main)", "git push origin main", true),
            ("Bash(sh:*)", "shellcheck a", false),
            ("Bash(git * main)", "git push origin topic", false),
        ] {
            let permissions: crate::config::Permissions =
                toml::from_str(&format!("deny = ['{rule}']")).unwrap();
            let found = denial(&permissions.deny, &Script::parse(command));
            assert_eq!(found != Denial::None, is_denied, "{rule}");
        }
    }

    #[test]
    fn always_offers_a_narrow_rule_or_none() {
        for (command, rule) in [
            ("cargo test --lib", "cargo test *"),
            ("git status", "git status *"),
            ("git branch new", "git branch new"),
            ("git reset a", "git reset a"),
            ("git -c a=b log", "git -c 'a=b' log"),
            ("npm run build", "npm run build"),
            ("rm -r 'a b'", "rm -r 'a b'"),
            ("python3 x.py", "python3 x.py"),
            ("jq 'a | b' '>'", "jq 'a | b' '>'"),
            ("rm *.o", ""),
        ] {
            assert_eq!(
                narrow(&Script::parse(command).parts[0].words)
                    .map(|rule| rule.to_string())
                    .unwrap_or_default(),
                rule
            );
        }
    }
}
