//! Defines where a program runs that no sandbox holds.

use std::ffi::OsString;
use std::sync::Arc;

use super::access::Access;
use super::child::Bounds;
use super::container::Container;
use super::sandbox;
use crate::files::Respelling;

/// Where a program runs that is outside the sandbox. The default is the user's own system.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// It runs in this container, and so sees a stage's mounts.
    pub container: Option<Arc<Container>>,
    /// With no container, it is held to this access if there is a sandbox.
    pub access: Option<Access>,
    pub variables: Vec<(&'static str, OsString)>,
    /// The way from the project's path to the one at which the program finds its files.
    pub respelling: Respelling,
}

impl Surroundings {
    pub fn bounds(&self) -> Bounds {
        match (&self.container, &self.access) {
            (Some(container), _) => Bounds::Inside(Arc::clone(container)),
            (None, Some(access)) if sandbox::check().is_ok() => Bounds::Alone(access.clone()),
            (None, _) => Bounds::None,
        }
    }

    pub fn respell(&self, word: &str) -> OsString {
        let respelled = self.respelling.text(word.as_bytes());
        respelled.map_or(word.into(), |bytes| {
            String::from_utf8_lossy(&bytes).into_owned().into()
        })
    }
}
