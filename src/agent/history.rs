//! Going back: undo, redo, rewind and fork, and seeing what there is to go back on.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Agent, Answer, Ending, Event, Item, Pick, Topic};
use crate::apply::undo::{self, Plan};
use crate::conversation::effect::Choice;
use crate::conversation::ledger::{Entry, REWOUND, Reversal, UndoLog};
use crate::conversation::{Message, Prompt, Report};
use crate::disk::BlobStore;
use crate::text::{count, excerpt};

const LEAVE: &str = "Leave those files, and do the rest";
const REPLACE: &str = "Replace those edits too (they are kept, and going the other way brings them back)";
const BOTH: &str = "the chat and the files";
const CHAT: &str = "the chat only";
const FILES: &str = "the files only";
const MAX_LISTED: usize = 40;

fn listed(lines: &[String]) -> String {
    let more = lines.len().checked_sub(MAX_LISTED + 1).map(|more| format!("and {} more", more + 1));
    lines.iter().take(MAX_LISTED).chain(&more).map(|line| format!("\n  {line}")).collect()
}

impl Agent {
    pub(super) fn blobs(&self) -> BlobStore {
        BlobStore::new(self.launch.folders.blobs(&self.launch.project), self.setup.settings.limits.undo_bytes)
    }

    pub(super) async fn undo(&mut self, redo: bool, stop: &CancellationToken) -> Result<(), Ending> {
        let UndoLog { done, undone } = UndoLog::of(&self.recall().messages);
        let (mut entries, opposite) = if redo { (undone, done) } else { (done, undone) };
        let (verb, other) = if redo { ("redo", "undo") } else { ("undo", "redo") };
        let Some(entry) = entries.pop() else {
            return match opposite.last().is_some_and(|entry| !entry.attempted.is_empty()) {
                true => Err(Ending::Failed(format!("the last {other} was cut short; {other} again, then {verb}"))),
                false => self.notify(format!("There is nothing to {verb} in this session.")),
            };
        };
        let (reversal, account) = self.reverse(entry, redo, stop).await?;
        self.record(Message::Reversal(reversal));
        self.notify(account)
    }

    async fn reverse(
        &mut self,
        entry: Entry,
        redo: bool,
        stop: &CancellationToken,
    ) -> Result<(Reversal, String), Ending> {
        let (verb, past) = if redo { ("redone", "Redid") } else { ("undone", "Undid") };
        let failed = |why: String| Ending::Failed(format!("this was not {verb}: {why}"));
        let (project, mut blobs) = (&self.launch.project, self.blobs());
        let mut plan = Plan::new(&entry.changes, project, &blobs).map_err(failed)?;
        let conflicts = plan.conflicts().join(", ");
        if !conflicts.is_empty() {
            let question = format!("Later edits are in the way, in {conflicts}.");
            match self
                .ask(Topic::Choice(Choice { question, choices: vec![LEAVE.into(), REPLACE.into()] }), Vec::new(), stop)
                .await
            {
                Some(Answer::Words(choice)) if choice == LEAVE => plan.leave_conflicts(),
                Some(Answer::Words(choice)) if choice == REPLACE => {}
                Some(Answer::Nobody) => {
                    return Err(failed(format!(
                        "later edits in {conflicts} conflict with it. Run it in a terminal to choose"
                    )));
                }
                _ => return Err(Ending::Interrupted),
            }
        }
        let (changes, lines) = plan.prepare(project, &mut blobs).map_err(failed)?;
        let mut account = format!(
            "{past} \"{}\":{}",
            entry.title,
            if lines.is_empty() { " no file had to change.".into() } else { listed(&lines) }
        );
        let by_command = entry
            .changes
            .iter()
            .any(|change| change.by_command)
            .then(|| "what its commands did to ignored files, or outside the project".into());
        let uncovered: Vec<String> = entry.uncovered.into_iter().chain(by_command).collect();
        if !uncovered.is_empty() {
            account += &format!("\nNot covered:{}", listed(&uncovered));
        }
        let note = format!(
            "[The user has {verb} the file changes made for \"{}\". Read these again before you change them:{}]",
            entry.title,
            listed(&lines)
        );
        let reversal = Reversal { turns: entry.turns, redo, changes: [entry.attempted, changes].concat(), note };
        self.session.push_only_if_saved(Message::Reversing(reversal.clone())).map_err(failed)?;
        plan.carry_out(project, &self.launch.folders.journal()).map_err(failed)?;
        Ok((reversal, account))
    }

    pub(super) async fn rewind(&mut self, stop: &CancellationToken) -> Result<(), Ending> {
        let all = self.recall();
        let done = UndoLog::of(&all.messages).done;
        let since = |index: usize| Entry::joined(&done[done.partition_point(|entry| entry.start < index)..]);
        let prompts = all.messages.iter().enumerate().rev().filter_map(|(index, message)| match &**message {
            Message::User(prompt) => Some((index, prompt.clone())),
            _ => None,
        });
        let prompts: Vec<(usize, Prompt)> = prompts.collect();
        let item = |(index, prompt): &(usize, Prompt)| {
            let turns = done.len() - done.partition_point(|entry| entry.start < *index);
            let detail =
                if turns == 0 { String::new() } else { format!("{} changed files since", count(turns, "turn")) };
            Item { label: excerpt(&prompt.text, 200), ..Item::new(&index.to_string(), detail) }
        };
        if prompts.is_empty() {
            return self.notify("There is no earlier prompt to go back to.".into());
        }
        let chosen =
            self.pick(Pick::closed("Go back to just before", prompts.iter().map(item).collect()), stop).await?;
        let (index, prompt) =
            prompts.into_iter().find(|(index, _)| index.to_string() == chosen).ok_or(Ending::Interrupted)?;
        let scope = match since(index) {
            Some(_) => {
                self.pick(Pick::closed("Rewind", [BOTH, CHAT, FILES].map(|scope| Item::new(scope, "")).into()), stop)
                    .await?
            }
            None => CHAT.into(),
        };
        let reversed = match since(index).filter(|_| scope != CHAT) {
            Some(entry) => Some(self.reverse(entry, false, stop).await?),
            None => None,
        };
        if scope != FILES {
            let warnings = Vec::from_iter(all.warning.clone());
            self.session.rewind(all, index);
            self.unsealed_steps = 0;
            self.announce(warnings);
            (self.emit)(Event::Compose(prompt.text));
        }
        // A message has to follow, or the next start would open the old branch.
        let (message, account) = match reversed {
            Some((reversal, account)) => (Message::Reversal(reversal), account),
            None => {
                let Entry { changes, uncovered, .. } = since(index).unwrap_or_default();
                let report =
                    Report::ok("[The user has rewound the conversation to here. Files were left as they are.]", "")
                        .with_undo(crate::conversation::UndoRecord { changes, uncovered });
                (Message::aside(REWOUND, report), "Rewound the chat.".into())
            }
        };
        self.record(message);
        self.notify(account)
    }

    pub(super) fn fork(&mut self) -> Result<(), Ending> {
        let (mut fork, all) = (self.catalog().create(), self.session.recall());
        for message in all.messages {
            fork.push(message);
        }
        self.session
            .save()
            .and_then(|()| fork.save())
            .map_err(|why| Ending::Failed(format!("the session was not forked: {why}")))?;
        let original = std::mem::replace(&mut self.session, fork);
        self.announce(Vec::from_iter(all.warning));
        self.notify(format!("This is a fork. The original stays as it is, as {}.", original.id()))
    }

    pub(super) fn show_changes(&self, whole_session: bool) -> Result<(), Ending> {
        let done = UndoLog::of(&self.recall().messages).done;
        let entry = if whole_session { Entry::joined(&done) } else { done.last().cloned() };
        match entry
            .map(|entry| (undo::compare(&entry.changes, &self.blobs()), entry.title))
            .filter(|(files, _)| !files.is_empty())
        {
            None => self.notify("No file has been changed.".into()),
            Some((files, title)) => {
                let title =
                    if whole_session { "This session's changes".into() } else { format!("Changes for \"{title}\"") };
                (self.emit)(Event::Changes {
                    title,
                    files: files.into_iter().map(|(path, diff)| (path, diff.map(Arc::new))).collect(),
                });
                Ok(())
            }
        }
    }
}
