//! Says why a commit was not made.

use std::io;

use crate::text::{cause, first_and_more};

const MAX_NAMED: usize = 10;

/// Why there is no commit. The user's branches and index are as they were in every case.
#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    #[error("this folder is in no git repository; `git init` makes one")]
    NoRepository,
    #[error("git is not installed")]
    NotInstalled,
    #[error("{}", cause(.0))]
    Io(#[from] io::Error),
    #[error("git cannot read its index; run `git status` to see why")]
    DamagedIndex,
    #[error("a merge, a cherry-pick or a conflict is open in git; finish or abort that first")]
    Busy,
    #[error("the changes to {} rest on work that is not committed; commit that first", named(.0))]
    RestsOnUncommitted(Vec<String>),
    #[error("what you have added to git's index for {} is in the way; commit that, or take it out", named(.0))]
    RestsOnIndex(Vec<String>),
    #[error("{0} is in another repository, such as a submodule; leave it out, and commit it there")]
    OtherRepository(String),
    #[error("git has these changes already, or ignores them")]
    Empty,
    #[error("a branch needs a first commit to start from; commit without one")]
    NoParent,
    #[error("you have committed or switched branches meanwhile; try again")]
    HeadMoved,
    #[error("a hook added your own changes in {} to the commit, so that was taken back; commit or stash them first", named(.0))]
    HookTookUsersWork(Vec<String>),
    #[error("git says:\n{0}")]
    Refused(String),
    #[error("a file is too large to merge with your own changes to it; commit it with git")]
    TooMuchOutput,
    /// This has what the hooks had printed by then.
    #[error("the user stopped it")]
    Stopped(String),
}

fn named(paths: &[String]) -> String {
    first_and_more(paths.iter().cloned(), MAX_NAMED).join(", ")
}
