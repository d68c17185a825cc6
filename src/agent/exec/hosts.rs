//! Asks the user about the hosts that a running command waits for.

use super::grants::store_grants;
use crate::agent::protocol::{Answer, Frontend, Topic};
use crate::conversation::CallId;
use crate::policy::{Grant, Grants};
use crate::process::{HostAnswer, HostQuestion};
use crate::project::Project;

/// Replies to the command, and returns what the user has said.
pub async fn ask_about_hosts(
    question: HostQuestion,
    row: Option<&CallId>,
    project: &Project,
    frontend: &Frontend,
) -> Option<Answer> {
    let HostQuestion {
        hosts,
        command,
        withdrawn,
        reply,
    } = question;
    let topic = Topic::Hosts {
        hosts: hosts.clone(),
        command,
    };
    let answer = frontend.ask_until_withdrawn(row, topic, withdrawn).await?;
    let grants = Vec::from_iter(hosts.iter().cloned().map(Grant::Domain));
    match &answer {
        Answer::Always => store_grants(grants, Grants::of(project), frontend).await,
        Answer::Everywhere => store_grants(grants, Grants::everywhere(project), frontend).await,
        Answer::Nobody => {
            for host in hosts {
                frontend.warn_once(format!(
                    "a command was kept from reaching {host}; to allow that, add \"{host}\" to sandbox.domains"
                ));
            }
            return None;
        }
        _ => {}
    }
    // The command may have ended in the meantime.
    let _ = reply.send(match &answer {
        Answer::Yes | Answer::Always | Answer::Everywhere => HostAnswer::Allowed,
        Answer::Words(note) => HostAnswer::Refused {
            note: Some(note.clone()),
        },
        _ => HostAnswer::Refused { note: None },
    });
    Some(answer)
}
