//! Says which folder a stage holds, and turns its paths into the project's and back.

use std::path::{Component, Path, PathBuf};

/// A project, within the folder that is staged with it.
///
/// A stage's own paths start at `top`. Everywhere else they start at the project, so one that lies
/// above a package begins with `..`.
#[derive(Clone, Debug)]
pub struct Extent {
    pub top: PathBuf,
    /// The way from `top` to the project.
    package: PathBuf,
}

impl Extent {
    /// `project` has to lie at or below `top`.
    pub fn new(top: &Path, project: &Path) -> Self {
        Self {
            top: top.into(),
            package: project.strip_prefix(top).unwrap_or(Path::new("")).into(),
        }
    }

    pub fn package(&self) -> &Path {
        &self.package
    }

    /// Where a path from the top lies now, which was noted when the project lay at `earlier_package`.
    /// What is in the project has moved with it, and the rest of the repository has stayed. Returns
    /// `None` if that rest is gone, or if the project has taken its place.
    pub fn follow(&self, from_top: &Path, earlier_package: &Path) -> Option<PathBuf> {
        match from_top.strip_prefix(earlier_package) {
            Ok(inside) => Some(self.package.iter().chain(inside).collect()),
            Err(_) if from_top.starts_with(&self.package) => None,
            Err(_) => Some(from_top.into()),
        }
    }

    /// Returns `None` for a path that leads out of the top.
    pub fn seen_from_top(&self, from_project: &Path) -> Option<PathBuf> {
        let mut path = self.package.clone();
        let mut parts = from_project.components().peekable();
        while parts.next_if_eq(&Component::ParentDir).is_some() {
            if !path.pop() {
                return None;
            }
        }
        for part in parts {
            match part {
                Component::Normal(name) => path.push(name),
                _ => return None,
            }
        }
        Some(path)
    }

    pub fn seen_from_project(&self, from_top: &Path) -> PathBuf {
        let mut up = PathBuf::new();
        for folder in self.package.ancestors() {
            if let Ok(down) = from_top.strip_prefix(folder) {
                return up.iter().chain(down).collect();
            }
            up.push("..");
        }
        from_top.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_to_the_top_and_back_but_never_out() {
        let extent = Extent::new("top".as_ref(), "top/packages/web".as_ref());
        for (from_project, from_top) in [
            ("a.js", Some("packages/web/a.js")),
            ("../api/b.js", Some("packages/api/b.js")),
            ("../../all.lock", Some("all.lock")),
            ("../../../out", None),
            ("a/../../b", None),
        ] {
            let path = extent.seen_from_top(from_project.as_ref());
            assert_eq!(path.as_deref(), from_top.map(Path::new));
            if let Some(path) = path {
                assert_eq!(extent.seen_from_project(&path), Path::new(from_project));
            }
        }
    }
}
