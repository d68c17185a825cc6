//! Works out what the project and the stage hold after some operations. This does no I/O.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::wanted::Purpose;
use crate::conversation::{Base, BaseChange, Caution, Operation, StageDelta};
use crate::tree::{Change, Contents, FileState, Rebased, Role, merge};

/// The paths that the operations name. One that is missing here cannot be changed, and is skipped.
#[derive(Default)]
pub struct Rebase {
    pub project: BTreeMap<PathBuf, Rebased>,
    pub stage: BTreeMap<PathBuf, RebasedInStage>,
}

/// One path of a stage on its way through the operations.
pub struct RebasedInStage {
    pub file: Rebased,
    pub base: Base,
    /// Some operation changes the file, even if a later one changes it back.
    pub is_file_changed: bool,
}

impl Rebase {
    /// Makes one more operation.
    pub fn add(&mut self, operation: &Operation, purpose: Purpose, contents: &mut Contents<'_>) {
        let delta = &operation.stage;
        self.follow_project(delta, contents);
        for change in delta.files.iter() {
            if let Some(staged) = self.stage.get_mut(&change.path) {
                if !staged.is_staged() && !change.role.is_source() {
                    staged.base.role = change.role;
                }
                staged.file.add(change, contents);
                staged.is_file_changed = true;
                if purpose.is_undo() && change.was_only_staged {
                    staged.warn_if_project_has(&change.invert(), contents);
                }
            }
        }
        for change in &delta.bases {
            let Some(staged) = self.stage.get_mut(&change.path) else {
                continue;
            };
            // Where nothing is staged, moving only the base would stage the opposite change. So
            // an apply or its redo leaves such a path alone, and an undo brings the file back too.
            if staged.is_file_changed || staged.is_staged() {
                staged.move_base(change, contents);
            } else if purpose.is_undo() {
                staged.stage_again(change, contents);
            }
        }
        for change in operation
            .project
            .iter()
            .filter(|change| change.moved_from.is_none())
        {
            if let Some(rebased) = self.project.get_mut(&change.path) {
                rebased.add(change, contents);
            }
        }
    }

    /// Between two operations, a merge would have brought the project's changes into the stage.
    fn follow_project(&mut self, delta: &StageDelta, contents: &mut Contents<'_>) {
        for path in delta.paths() {
            if let (Some(project), Some(staged)) =
                (self.project.get(path), self.stage.get_mut(path))
                && let Ok(merged) = merge(
                    &staged.base.version,
                    &staged.file.wanted,
                    &project.wanted,
                    contents,
                )
            {
                staged.file.wanted = merged;
                staged.base.version = project.wanted.clone();
            }
        }
    }
}

impl RebasedInStage {
    pub fn new(file: FileState, base: Base) -> Self {
        Self {
            file: Rebased::new(file),
            base,
            is_file_changed: false,
        }
    }

    pub fn is_staged(&self) -> bool {
        self.base.version != self.file.wanted
    }

    /// The user may have copied a change into the project, or merged its branch. Its undo then stages
    /// the way back from their own work.
    fn warn_if_project_has(&mut self, undone: &Change, contents: &mut Contents<'_>) {
        let Base {
            version, cautions, ..
        } = &mut self.base;
        if !cautions.contains(&Caution::UndoneInProject) && undone.is_partly_in(version, contents) {
            cautions.push(Caution::UndoneInProject);
        }
    }

    /// Undoes an apply. If the user has taken its change out of the project themselves, the file
    /// lacks it too, and gets it back here.
    fn stage_again(&mut self, change: &BaseChange, contents: &mut Contents<'_>) {
        if self.file.wanted == change.after.version {
            self.file.wanted = change.before.version.clone();
        }
        self.move_base(change, contents);
    }

    /// Merges the move into the present base, which may hold later saves of the user's. Where those
    /// conflict, the move wins, as the same change does in the project unless the user skips it.
    fn move_base(
        &mut self,
        BaseChange { before, after, .. }: &BaseChange,
        contents: &mut Contents<'_>,
    ) {
        let base = &mut self.base;
        let merged = merge(&before.version, &base.version, &after.version, contents);
        base.version = merged.unwrap_or_else(|_| after.version.clone());
        base.cautions.retain(|caution| {
            !before.cautions.contains(caution) && !after.cautions.contains(caution)
        });
        base.cautions.extend_from_slice(&after.cautions);
        // An apply names no role, and so leaves the one that the path has.
        if after.role != Role::default() {
            base.role = after.role;
        }
        base.is_written_by_tool |= after.is_written_by_tool;
        for (file, versions) in &after.written_inside {
            let known = base.written_inside.entry(file.clone());
            known.or_insert_with(|| versions.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::conversation::{Direction, UndoRecord, WorktreeId};

    /// Reads a step such as "apply a>b".
    fn operation(step: &str, contents: &mut Contents<'_>) -> Operation {
        let (kind, way) = step.split_once(' ').unwrap();
        let states: Vec<&str> = way.split('>').collect();
        let mut operation = Operation::default();
        let worktree = if matches!(kind, "edit" | "apply") {
            WorktreeId::Project
        } else {
            WorktreeId::Stage
        };
        operation.files_mut(worktree).push(Change::new(
            "f",
            contents.state(states[0]),
            contents.state(states[1]),
        ));
        // A discard names the old base last.
        let old_base = match kind {
            "apply" => states[0],
            "discard" => states[2],
            _ => return operation,
        };
        let (before, after) = (base(old_base, contents), base(states[1], contents));
        operation.stage.bases.push(BaseChange {
            path: "f".into(),
            before,
            after,
        });
        operation
    }

    fn base(short: &str, contents: &mut Contents<'_>) -> Base {
        Base {
            version: contents.state(short),
            ..Base::default()
        }
    }

    /// Each triple is the project's file, the stage's base and the stage's file.
    fn assert_leads(steps: &[&str], purpose: Purpose, present: [&str; 3], wanted: [&str; 3]) {
        let mut contents = Contents::default();
        let operations = steps
            .iter()
            .map(|step| operation(step, &mut contents))
            .collect();
        let record = UndoRecord {
            operations,
            uncovered: Vec::new(),
        };
        let mut rebase = Rebase::default();
        rebase
            .project
            .insert("f".into(), Rebased::new(contents.state(present[0])));
        let staged =
            RebasedInStage::new(contents.state(present[2]), base(present[1], &mut contents));
        rebase.stage.insert("f".into(), staged);
        let operations = if purpose == Purpose::New {
            record.operations
        } else {
            record.way_back()
        };
        for operation in &operations {
            rebase.add(operation, purpose, &mut contents);
        }
        let project = &rebase.project[Path::new("f")];
        let staged = &rebase.stage[Path::new("f")];
        assert_eq!(
            (project.conflict, staged.file.conflict),
            (None, None),
            "{steps:?}"
        );
        assert_eq!(
            (&project.wanted, &staged.base, &staged.file.wanted),
            (
                &contents.state(wanted[0]),
                &base(wanted[1], &mut contents),
                &contents.state(wanted[2])
            ),
            "{steps:?} from {present:?}"
        );
    }

    #[test]
    fn an_apply_moves_the_base_and_leaves_the_staged_file() {
        for (step, present, wanted) in [
            ("apply a>b", ["a", "a", "b"], ["b", "b", "b"]),
            (
                "apply a|.|c|>A|.|c|",
                ["a|.|c|", "a|.|c|", "A|.|C|"],
                ["A|.|c|", "A|.|c|", "A|.|C|"],
            ),
            (
                "apply a|.|c|>A|.|c|",
                ["a|.|mine|", "a|.|mine|", "A|.|mine|"],
                ["A|.|mine|"; 3],
            ),
            // Nothing is staged any more, so the stage is left to follow the project.
            ("apply a>b", ["a", "a", "a"], ["b", "a", "a"]),
        ] {
            assert_leads(&[step], Purpose::New, present, wanted);
        }
    }

    #[test]
    fn one_rule_undoes_every_kind_of_operation() {
        for (steps, present, wanted) in [
            (&["stage a>b"][..], ["a", "a", "b"], ["a", "a", "a"]),
            (&["apply a>b"], ["b", "b", "b"], ["a", "a", "b"]),
            (&["apply a>b"], ["a", "a", "a"], ["a", "a", "b"]),
            (
                &["stage a>b", "apply a>b"],
                ["a", "a", "a"],
                ["a", "a", "a"],
            ),
            (&["apply a>-"], ["-", "-", "-"], ["a", "a", "-"]),
            (&["apply a>b"], ["b", "b", "later"], ["a", "a", "later"]),
            (
                &["apply a|.|c|>A|.|c|"],
                ["A|.|mine|"; 3],
                ["a|.|mine|", "a|.|mine|", "A|.|mine|"],
            ),
            (&["discard b>a>a"], ["a", "a", "a"], ["a", "a", "b"]),
            (&["discard b>mine>a"], ["mine"; 3], ["mine", "a", "b"]),
            (
                &["stage a>b", "apply a>b", "stage b>c"],
                ["b", "b", "c"],
                ["a"; 3],
            ),
            (&["stage a>b", "apply a>b", "edit b>c"], ["c"; 3], ["a"; 3]),
            (
                &["edit a>b", "stage b>c", "apply b>c"],
                ["c"; 3],
                ["a", "b", "b"],
            ),
        ] {
            assert_leads(steps, Purpose::Reverse(Direction::Undo), present, wanted);
        }
    }
}
