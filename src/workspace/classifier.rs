//! Tells the class of any one path, with no walk through the tree.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::class::Class;
use super::ignore_rules::IgnoreRules;

/// Remembers each folder as it was when a path below it was first asked about.
pub struct Classifier {
    top: PathBuf,
    folders: HashMap<PathBuf, Folder>,
}

enum Folder {
    /// Each of its entries has a class of its own.
    Mixed(IgnoreRules),
    Whole(Classified),
}

/// A path's class, and where that comes from.
#[derive(Clone, Copy)]
pub struct Classified {
    pub class: Class,
    /// The path lies this far below the folder that gives it the class.
    pub depth: usize,
    /// That folder says so of itself, or its name leaves no doubt.
    pub is_certain: bool,
}

impl Classifier {
    pub fn new(top: &Path) -> Self {
        Self {
            top: top.into(),
            folders: HashMap::default(),
        }
    }

    /// `real` has to lie below the top. Nothing has to be there yet.
    pub fn classify(&mut self, real: &Path, is_folder: bool) -> Classified {
        let path = real.strip_prefix(&self.top).unwrap_or(Path::new(""));
        let (Some(folder), Some(name)) = (real.parent(), path.file_name()) else {
            return Classified {
                class: Class::Source,
                depth: 0,
                is_certain: false,
            };
        };
        match self.folder(folder) {
            Folder::Whole(above) => Classified {
                depth: above.depth + 1,
                ..*above
            },
            Folder::Mixed(rules) => {
                let is_ignored = rules.ignores(folder, name, is_folder);
                let is_tracked = || rules.tracks(name, is_folder);
                let class = Class::by_rules(real, path, is_folder, is_ignored, is_tracked);
                Classified {
                    class,
                    depth: 0,
                    is_certain: class.is_built()
                        && Class::whatever_the_rules(real, is_folder).is_some(),
                }
            }
        }
    }

    fn folder(&mut self, real: &Path) -> &Folder {
        if !self.folders.contains_key(real) {
            let folder = self.look_at(real);
            self.folders.insert(real.into(), folder);
        }
        &self.folders[real]
    }

    fn look_at(&mut self, real: &Path) -> Folder {
        let (Some(above), Some(name), false) = (real.parent(), real.file_name(), real == self.top)
        else {
            return Folder::Mixed(IgnoreRules::of_git_alone(real));
        };
        let own = self.classify(real, true);
        match self.folder(above) {
            // An ignored folder may have a build folder in it.
            Folder::Mixed(rules) if !own.class.is_built() => Folder::Mixed(
                rules
                    .for_subfolder(above, name)
                    .with_files_of(real, |_| true),
            ),
            _ => Folder::Whole(own),
        }
    }
}
