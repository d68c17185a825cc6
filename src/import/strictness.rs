//! Keeps redraft as strict as the other agent was, where one rule narrows another.

use super::found::{DeniedTool, Findings, Found};
use super::rules::{Decision, leave_rule};
use crate::config::Rule;
use crate::text::matches_wildcard;

impl Findings {
    pub fn keep_as_strict(&mut self) {
        let Self { user, project } = self;
        for rule in [user.rules.ask.clone(), project.rules.ask.clone()].concat() {
            let why = "it covers commands that you are asked about";
            hold_back(user, &rule, why);
            hold_back(project, &rule, why);
        }
        // The user's rules count at once, and the project's only when it is trusted.
        for rule in &project.rules.deny {
            hold_back(user, rule, "it covers commands that this project denies");
        }
        if project.rules.starts_afresh {
            hold_back_all(user);
        }

        let mut denied_tools = std::mem::take(&mut user.rules.denied_tools);
        denied_tools.append(&mut project.rules.denied_tools);
        for tool in denied_tools {
            let is_the_users = exclude_tool(user, &tool);
            let is_the_projects = exclude_tool(project, &tool);
            if !is_the_users && !is_the_projects {
                let why =
                    "no imported server has that tool; use a server's `exclude`, a mode or a hook";
                leave_rule(user, Decision::Deny, &tool.rule, why);
            }
        }
    }
}

pub fn hold_back_all(found: &mut Found) {
    let any_command = Rule {
        words: Vec::new(),
        open: true,
    };
    hold_back(
        found,
        &any_command,
        "a later rule about all commands goes over it",
    );
}

/// Leaves each allow rule out that may cover a command of `stricter`.
fn hold_back(found: &mut Found, stricter: &Rule, why: &str) {
    let allow = &mut found.rules.allow;
    for rule in Vec::from_iter(allow.extract_if(.., |rule| may_overlap(rule, stricter))) {
        leave_rule(found, Decision::Allow, &rule.to_string(), why);
    }
}

/// Returns whether it fits any server.
fn exclude_tool(found: &mut Found, denied: &DeniedTool) -> bool {
    let mut is_excluded = false;
    for (server, settings) in &mut found.servers {
        let is_meant = denied
            .server
            .as_ref()
            .is_none_or(|meant| matches_wildcard(meant, server));
        if is_meant && let Some(tool) = tool_of(server, &denied.name) {
            settings.exclude.push(tool);
            is_excluded = true;
        }
    }
    is_excluded
}

/// Gives the part of a name such as `docs_delete` or `do*` that is about this server's tools.
fn tool_of(server: &str, name: &str) -> Option<String> {
    if let Some(tool) = name.strip_prefix(&format!("{server}_")) {
        return Some(tool.into());
    }
    let (start, rest) = name.split_once('*')?;
    let rest = rest.trim_start_matches(['_', '*']);
    server.starts_with(start).then(|| format!("*{rest}"))
}

/// This errs towards yes, since the other agents let a `*` stand for several words.
fn may_overlap(one: &Rule, other: &Rule) -> bool {
    let (one, other) = (one.to_string(), other.to_string());
    let start = |rule: &str| {
        Some(
            rule.split_once('*')?
                .0
                .trim_end_matches([' ', ':'])
                .to_owned(),
        )
    };
    match (start(&one), start(&other)) {
        (None, None) => one == other,
        (Some(start), None) => other.starts_with(&start),
        (None, Some(start)) => one.starts_with(&start),
        (Some(one), Some(other)) => one.starts_with(&other) || other.starts_with(&one),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denied_name_is_parted_into_its_server_and_its_tool() {
        for (name, tool) in [
            ("docs_delete", Some("delete")),
            ("docs_*", Some("*")),
            ("do*", Some("*")),
            ("*_delete", Some("*delete")),
            ("docs2_delete", None),
            ("edit", None),
        ] {
            assert_eq!(tool_of("docs", name).as_deref(), tool, "{name}");
        }
    }

    #[test]
    fn rules_overlap_unless_their_starts_differ() {
        for (one, other, overlap) in [
            ("git *", "git push *", true),
            ("git push", "git push *", true),
            ("git push origin", "git * origin", true),
            ("npm run test*", "npm *", true),
            ("ls", "*", true),
            ("ls", "ls", true),
            ("git status *", "git push *", false),
            ("git", "git push *", false),
            ("ls", "ls -l", false),
        ] {
            let [one, other] = [one, other].map(|text| Rule::try_from(text.to_owned()).unwrap());
            assert_eq!(may_overlap(&one, &other), overlap, "{one} and {other}");
            assert_eq!(may_overlap(&other, &one), overlap, "{other} and {one}");
        }
    }
}
