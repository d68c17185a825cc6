//! Tells a command's proxy which hosts the user allows, and how to ask about others.

use std::sync::Arc;

use url::Host;

use crate::config::{Domain, Settings};
use crate::effect::Run;
use crate::policy::{Grant, Grants};
use crate::process::HostRules;
use crate::project::Project;
use crate::worktree::context::{RunContext, RunEvent};

pub fn for_run(run: &Run, project: &Project, context: &RunContext<'_>) -> HostRules {
    let on_event = Arc::clone(&context.on_event);
    let mut rules = HostRules {
        ask: Box::new(move |question| on_event(RunEvent::Hosts(question))),
        command: run.to_string(),
        ..without_questions(project, context.settings)
    };
    if run.is_unconfirmed {
        rules.allow = Box::new(|_| false);
    }
    rules
}

/// These are for a language server, which works unseen.
pub fn without_questions(project: &Project, settings: &Settings) -> HostRules {
    let (project, configured) = (project.clone(), settings.sandbox.domains.clone());
    // The grants are read for each new host, so a running job gets what was granted after its start.
    let allow = move |host: &Host| {
        allowed_domains(&project, &configured)
            .iter()
            .any(|domain| domain.covers(host))
    };
    HostRules {
        allow: Box::new(allow),
        ask: Box::new(drop),
        command: String::new(),
    }
}

/// This reads the stored grants.
pub fn allowed_domains(project: &Project, configured: &[Domain]) -> Vec<Domain> {
    let mut domains = configured.to_vec();
    for grant in [
        Grants::of(project).list(),
        Grants::everywhere(project).list(),
    ]
    .concat()
    {
        if let Grant::Domain(host) = grant {
            domains.extend(Domain::try_from(host));
        }
    }
    domains
}
