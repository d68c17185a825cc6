//! Lets the user keep out of an undo or a commit what they have saved themselves while a command ran. A scan
//! cannot tell that from the command's work, and nor can the journal for a file that is kept open, or a
//! stage in which the user runs a program too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::agent::protocol::{Ending, Frontend, Item, Pick};
use crate::conversation::UndoRecord;
use crate::text::{count, first_and_more};
use crate::tree::{Change, FileState, show_relative};

const MAX_NAMED: usize = 12;

/// How much of what has changed is the user's own.
#[derive(Clone, Copy)]
enum Own {
    Nothing,
    Part,
    Everything,
}

/// Takes the user's own changes out of the record. With nobody to ask, all stay in it. `verb` is what
/// is done to the rest.
pub async fn leave_out(
    record: &mut UndoRecord,
    verb: &str,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let unsure = unsure_paths(record);
    if unsure.is_empty() {
        return Ok(());
    }
    let question = format!(
        "While a command ran, {} changed: {}. Did you or your programs change any?",
        count(unsure.len(), "path"),
        first_and_more(unsure.iter().map(|path| name(path)), MAX_NAMED).join(", ")
    );
    let (take_all, leave_all) = (
        format!("None is mine: {verb} all"),
        format!("All are mine: leave them, and {verb} the rest"),
    );
    let mut choices = vec![(Own::Nothing, take_all.as_str())];
    if unsure.len() > 1 {
        choices.push((Own::Part, "Choose which are mine"));
    }
    choices.push((Own::Everything, &leave_all));
    let own = match frontend.choose(question, &choices).await? {
        None => return Ok(()),
        Some(Own::Nothing) => BTreeSet::new(),
        Some(Own::Part) => choose(&unsure, verb, frontend).await?,
        Some(Own::Everything) => unsure,
    };
    for operation in &mut record.operations {
        operation
            .git
            .retain(|change| !(change.may_be_users && own.contains(&change.folder)));
        for files in [&mut operation.project.0, &mut operation.stage.files.0] {
            files.retain(|change| !(change.may_be_users && own.contains(asked_as(change))));
            // The user has answered for these.
            for change in files {
                change.may_be_users = false;
            }
        }
        for change in &mut operation.git {
            change.may_be_users = false;
        }
    }
    Ok(())
}

/// A git folder stands for its commits, branches and index. Other folders follow their files.
fn unsure_paths(record: &UndoRecord) -> BTreeSet<PathBuf> {
    let is_no_file = |state: &FileState| state.is_folder() || *state == FileState::Absent;
    let is_asked = |change: &&Change| {
        change.may_be_users && !(is_no_file(&change.before) && is_no_file(&change.after))
    };
    let mut paths = BTreeSet::new();
    for operation in &record.operations {
        let changes = operation.changes().map(|(_, change)| change);
        paths.extend(
            changes
                .filter(is_asked)
                .map(|change| asked_as(change).into()),
        );
        let in_git = operation.git.iter().filter(|change| change.may_be_users);
        paths.extend(in_git.map(|change| change.folder.clone()));
    }
    paths
}

/// A folder of packages is one answer, however many have changed.
fn asked_as(change: &Change) -> &Path {
    change.area.folder(&change.path).unwrap_or(&change.path)
}

async fn choose(
    unsure: &BTreeSet<PathBuf>,
    verb: &str,
    frontend: &Frontend,
) -> Result<BTreeSet<PathBuf>, Ending> {
    let mut own = BTreeSet::new();
    loop {
        let mut items = vec![Item::new(&format!("Done: {verb} the others"), "")];
        for path in unsure {
            let fate = if own.contains(path) {
                "mine: stays"
            } else {
                "not mine"
            };
            items.push(Item::new(&name(path), fate));
        }
        let chosen = match frontend
            .pick(Pick::closed("Which did you change yourself?", items))
            .await
        {
            Err(Ending::Unusable(_)) => return ask_one_by_one(unsure, frontend).await,
            chosen => chosen?,
        };
        let Some(path) = unsure.iter().find(|path| name(path) == chosen) else {
            return Ok(own);
        };
        if !own.remove(path) {
            own.insert(path.clone());
        }
    }
}

/// `redraft undo` and editors show no lists to pick from.
async fn ask_one_by_one(
    unsure: &BTreeSet<PathBuf>,
    frontend: &Frontend,
) -> Result<BTreeSet<PathBuf>, Ending> {
    #[derive(Clone, Copy)]
    enum Reply {
        No,
        Yes,
        NoToAll,
    }
    let choices = [
        (Reply::No, "No"),
        (Reply::Yes, "Yes: leave it"),
        (Reply::NoToAll, "No, nor any of the others"),
    ];
    let mut own = BTreeSet::new();
    for path in unsure {
        let question = format!("Did you change {} yourself?", name(path));
        match frontend.choose(question, &choices).await? {
            Some(Reply::Yes) => {
                own.insert(path.clone());
            }
            Some(Reply::NoToAll) => break,
            Some(Reply::No) | None => {}
        }
    }
    Ok(own)
}

fn name(path: &Path) -> String {
    match path.ends_with(".git") {
        true => format!("commits, branches or index in {}", show_relative(path)),
        false => show_relative(path),
    }
}
