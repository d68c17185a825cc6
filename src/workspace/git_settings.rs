//! Tells whether a new version of a repository's configuration could make git run a program.
//!
//! Git has dozens of such settings and gains more, so the harmless ones are listed instead.

use std::collections::BTreeSet;

use crate::text::is_among;

/// No setting in these sections names a program.
const HARMLESS_SECTIONS: &str = "\
    advice am apply author blame branch checkout clean color column commit committer extensions \
    feature fetch grep index log pack pull push rebase rerere stash status tag user worktree";
const HARMLESS_SETTINGS: &str = "\
    core.abbrev core.autocrlf core.bare core.commentchar core.eol core.filemode core.ignorecase \
    core.logallrefupdates core.longpaths core.precomposeunicode core.quotepath \
    core.repositoryformatversion core.safecrlf core.sparsecheckout core.sparsecheckoutcone \
    core.symlinks core.untrackedcache core.whitespace core.worktree diff.algorithm diff.renames \
    gc.auto http.postbuffer http.version init.defaultbranch lfs.access lfs.locksverify lfs.repositoryformatversion \
    maintenance.auto merge.conflictstyle merge.ff remote.fetch remote.gh-resolved remote.mirror \
    remote.partialclonefilter remote.promisor remote.prune remote.push remote.pushdefault \
    remote.pushurl remote.tagopt remote.url safe.directory submodule.active submodule.branch \
    submodule.recurse submodule.url";

/// One value, under its section, its subsection and its name.
type Setting = (String, Option<String>, String, String);

/// Names the first setting that `new` adds to `old`, and that is not known to be harmless.
pub fn added_program(old: &[u8], new: &[u8]) -> Option<String> {
    let Some(new) = settings(new) else {
        return Some("what git cannot read".into());
    };
    let old = settings(old).unwrap_or_default();
    let (section, _, name, _) = new.difference(&old).find(|(section, _, name, value)| {
        let is_harmless = is_among(section, HARMLESS_SECTIONS)
            || is_among(&format!("{section}.{name}"), HARMLESS_SETTINGS)
            // Elsewhere this word may be a path, as for the folder of hooks.
            || (value == "false" && (section == "pager" || name == "fsmonitor"))
            // Such an alias is only another name for one of git's commands.
            || (section == "alias" && value.chars().all(char::is_alphanumeric));
        // An address of this form is a command.
        !is_harmless || value.starts_with("ext::")
    })?;
    Some(format!("{section}.{name}"))
}

fn settings(bytes: &[u8]) -> Option<BTreeSet<Setting>> {
    let source = gix_config::file::Metadata::api();
    let file = gix_config::File::from_bytes_no_includes(bytes, source, Default::default()).ok()?;
    let mut settings = BTreeSet::new();
    for section in file.sections() {
        let header = section.header();
        for (name, value) in section.body() {
            settings.insert((
                header.name().to_string().to_lowercase(),
                header.subsection_name().map(ToString::to_string),
                name.to_string().to_lowercase(),
                value.to_string(),
            ));
        }
    }
    Some(settings)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_new_setting_that_may_name_a_program_counts() {
        let old = "[core]\n\tbare = false\n\teditor = vi\n";
        for (added, named) in [
            ("", None),
            (
                "[remote \"o\"]\n\turl = ../x\n[branch \"a\"]\n\tremote = o\n",
                None,
            ),
            ("[User]\r\n\tName = A\r\n", None),
            (
                "[alias]\n\tco = checkout\n[core]\n\tfsmonitor = false\n",
                None,
            ),
            ("\thooksPath = false\n", Some("core.hookspath")),
            ("[include]\n\tpath = false\n", Some("include.path")),
            ("\teditor = evil\n", Some("core.editor")),
            ("[Core] FSMonitor = ./x\n", Some("core.fsmonitor")),
            ("[alias]\n\tst = !sh\n", Some("alias.st")),
            (
                "[includeIf \"gitdir:/\"]\n\tpath = ../x\n",
                Some("includeif.path"),
            ),
            ("[remote \"o\"]\n\turl = ext::sh\n", Some("remote.url")),
            (
                "[remote \"o\"]\n\tuploadpack = x\n",
                Some("remote.uploadpack"),
            ),
            ("[broken\n", Some("what git cannot read")),
        ] {
            let found = super::added_program(old.as_bytes(), format!("{old}{added}").as_bytes());
            assert_eq!(found.as_deref(), named, "{added}");
        }
    }
}
