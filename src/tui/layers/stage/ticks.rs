//! Keeps what the user takes of the staged files, and what they have viewed.

use std::ops::Range;
use std::sync::Arc;

use crate::stage::{Choices, ReviewerFinding, StagedChanges, Taken};

/// How much of a file or a folder is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    Nothing,
    Part,
    Whole,
}

/// The user's choices, and what follows from them for each file.
pub struct Ticks {
    staged: Arc<StagedChanges>,
    choices: Choices,
    taken: Vec<Taken>,
    shares: Vec<Share>,
    /// The agent has not been sent the newest choices.
    has_news: bool,
}

impl Ticks {
    pub fn new(staged: Arc<StagedChanges>, choices: Choices) -> Self {
        let taken = Taken::chosen(&staged, &choices);
        let mut shares = vec![Share::Nothing; staged.files.len()];
        for Taken { file, text } in &taken {
            shares[*file] = if text.is_some() {
                Share::Part
            } else {
                Share::Whole
            };
        }
        Self {
            staged,
            choices,
            taken,
            shares,
            has_news: false,
        }
    }

    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    pub fn taken(&self) -> &[Taken] {
        &self.taken
    }

    pub fn share(&self, files: Range<usize>) -> Share {
        match &self.shares[files] {
            shares if shares.iter().all(|share| *share == Share::Nothing) => Share::Nothing,
            shares if shares.iter().all(|share| *share == Share::Whole) => Share::Whole,
            _ => Share::Part,
        }
    }

    pub fn count_viewed(&self, files: Range<usize>) -> usize {
        self.staged.files[files]
            .iter()
            .filter(|file| self.choices.is_viewed(file))
            .count()
    }

    /// Returns the choices if they have to be stored.
    pub fn news(&mut self) -> Option<Box<Choices>> {
        std::mem::take(&mut self.has_news).then(|| Box::new(self.choices.clone()))
    }

    pub fn replace(&mut self, choices: Choices) {
        *self = Self::new(Arc::clone(&self.staged), choices);
        self.has_news = true;
    }

    /// Returns whether that is new.
    pub fn set_viewed(&mut self, files: impl Iterator<Item = usize>) -> bool {
        let mut is_new = false;
        for file in files.map(|file| &self.staged.files[file]) {
            if !self.choices.is_viewed(file) {
                self.choices.set_viewed(file);
                is_new = true;
            }
        }
        self.has_news |= is_new;
        is_new
    }

    pub fn set_findings(&mut self, findings: Vec<ReviewerFinding>) {
        self.has_news |= self.choices.findings != findings;
        self.choices.findings = findings;
    }

    pub fn toggle_file(&mut self, index: usize) {
        let (file, mut choices) = (&self.staged.files[index], self.choices.clone());
        match self.shares[index] {
            Share::Nothing => choices.take(file),
            Share::Part | Share::Whole => choices.leave(file),
        }
        self.replace(choices);
    }

    pub fn toggle_hunk(&mut self, index: usize, hunk: usize, hunks: usize) {
        let (file, mut choices) = (&self.staged.files[index], self.choices.clone());
        let mut are_taken = choices
            .taken_hunks(file)
            .unwrap_or_else(|| vec![true; hunks]);
        if let Some(is_taken) = are_taken.get_mut(hunk) {
            *is_taken = !*is_taken;
        }
        choices.set_taken_hunks(file, &are_taken);
        self.replace(choices);
    }

    /// Leaves these files out, or takes them if none is taken. `folder` is where they are, unless they
    /// are all that is staged.
    pub fn toggle_several(&mut self, files: Range<usize>, folder: Option<&str>) {
        if self.share(files.clone()) == Share::Nothing {
            return self.take_several(files, folder.unwrap_or_default());
        }
        let mut choices = self.choices.clone();
        for file in &self.staged.files[files] {
            choices.leave(file);
        }
        if let Some(folder) = folder {
            choices.leave_folder(folder);
        }
        self.replace(choices);
    }

    /// Takes those of the files that are taken by default, or all if that is none. A file with a caution
    /// is only ever taken by itself, while its caution is in view.
    fn take_several(&mut self, files: Range<usize>, folder: &str) {
        let mut choices = self.choices.clone();
        for (index, file) in self.staged.files.iter().enumerate() {
            if files.contains(&index) {
                choices.reset(file);
            } else if choices.is_taken(file) == Some(false) {
                // It may be left out only as a part of a folder further up.
                choices.leave(file);
            }
        }
        choices.stop_leaving_folder(folder);
        if !self.staged.are_taken(&choices)[files.clone()].contains(&true) {
            for file in self.staged.files[files]
                .iter()
                .filter(|file| file.cautions.is_empty())
            {
                choices.take(file);
            }
        }
        self.replace(choices);
    }
}
