//! Knows the programs that only look.
//!
//! Nothing here keeps the user safe: the system confines such a command, whatever it turns out to
//! do. This only decides whether it is worth trying without a question.

/// What a read-only command can print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// Its arguments are no paths.
    Nothing,
    NamedFiles,
    /// It can print names or contents that its arguments do not spell out.
    Folders,
    /// It reads git's objects, and not the working tree.
    History,
    /// It has git compare the whole working tree.
    WorkingTree,
}

/// Returns `None` unless the words are those of a known program, with no option that makes it write
/// or run another.
pub fn reads(words: &[&str]) -> Option<Reads> {
    let (&program, arguments) = words.split_first()?;
    let has = |letters: &str, long: &[&str]| has_option(arguments, letters, long);
    match program {
        "echo" | "printf" | "pwd" | "true" | "false" | "tr" | "seq" | "basename" | "dirname"
        | "uname" | "whoami" | "id" | "which" => Some(Reads::Nothing),

        "sort" if has("o", &["--o", "--compress"]) => None,
        "sed" if has("i", &["--in-place"]) => None,
        "grep" | "egrep" | "fgrep" if has("rRd", &["--rec", "--deref", "--dir"]) => {
            Some(Reads::Folders)
        }
        "cat" | "head" | "tail" | "wc" | "nl" | "tac" | "cut" | "sort" | "uniq" | "sed"
        | "grep" | "egrep" | "fgrep" | "diff" | "cmp" | "comm" | "column" | "jq" | "od"
        | "test" | "stat" | "file" | "readlink" | "realpath" | "md5sum" | "sha256sum" => {
            Some(Reads::NamedFiles)
        }

        "find" if has("", &["-delete", "-exec", "-ok", "-fprint", "-fls"]) => None,
        "tree" if has("oR", &[]) => None,
        "rg" if has("", &["--pre=", "--hostname-bin"]) || arguments.contains(&"--pre") => None,
        "fd" if has("xX", &["--exec"]) => None,
        "ls" | "du" | "find" | "tree" | "rg" | "fd" => Some(Reads::Folders),

        "git" if has("", &["--output", "--open-files-in-pager"]) => None,
        "git" => git_reads(arguments),
        _ => None,
    }
}

fn git_reads(arguments: &[&str]) -> Option<Reads> {
    const LISTING: [&str; 8] = [
        "-a",
        "--all",
        "-r",
        "-v",
        "-vv",
        "-l",
        "--list",
        "--show-current",
    ];
    match arguments {
        ["--no-pager", rest @ ..] | ["-C", _, rest @ ..] => git_reads(rest),
        ["status" | "diff" | "grep" | "ls-files" | "check-ignore", ..] => Some(Reads::WorkingTree),
        [
            "log" | "show" | "blame" | "shortlog" | "describe" | "rev-parse" | "rev-list"
            | "ls-tree" | "cat-file" | "merge-base" | "show-ref",
            ..,
        ]
        | ["stash" | "worktree", "list", ..] => Some(Reads::History),
        [
            "branch" | "tag",
            "--contains" | "--merged" | "--no-merged" | "--list",
            ..,
        ]
        | ["config", "--get" | "--list" | "-l", ..] => Some(Reads::History),
        ["config", name] if name.contains('.') => Some(Reads::History),
        ["branch" | "tag" | "remote", rest @ ..]
            if rest.iter().all(|word| LISTING.contains(word)) =>
        {
            Some(Reads::History)
        }
        _ => None,
    }
}

/// Whether an argument has one of these letters among its short options, or starts as one of
/// `long`.
fn has_option(arguments: &[&str], letters: &str, long: &[&str]) -> bool {
    arguments.iter().any(|argument| {
        let is_short = argument.starts_with('-') && !argument.starts_with("--");
        (is_short && argument.contains(|letter| letters.contains(letter)))
            || long.iter().any(|start| argument.starts_with(start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_only_looks_unless_an_option_says_otherwise() {
        for (command, expected) in [
            ("tr / _", Some(Reads::Nothing)),
            ("sed -n 1,20p a", Some(Reads::NamedFiles)),
            ("grep -n x a", Some(Reads::NamedFiles)),
            ("grep -nr x", Some(Reads::Folders)),
            ("find . -name a -o -name b", Some(Reads::Folders)),
            ("rg --pretty x", Some(Reads::Folders)),
            ("git --no-pager -C src log -3", Some(Reads::History)),
            ("git branch -vv", Some(Reads::History)),
            ("git diff --stat", Some(Reads::WorkingTree)),
            ("sed -ni p a", None),
            ("sort -uo a a", None),
            ("find . -delete", None),
            ("find . -execdir rm {} +", None),
            ("rg --pre sh x", None),
            ("git diff --output=a", None),
            ("git -c core.pager=sh log", None),
            ("git branch new", None),
            ("git branch --contains HEAD", Some(Reads::History)),
            ("git config user.name", Some(Reads::History)),
            ("git config user.name me", None),
            ("git stash", None),
            ("./ls", None),
            ("env", None),
        ] {
            assert_eq!(
                reads(&Vec::from_iter(command.split(' '))),
                expected,
                "{command}"
            );
        }
    }
}
