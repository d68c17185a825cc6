//! Finds the content that a state names, among the files that a plan has read and in the store.

use std::path::PathBuf;

use foldhash::HashMap;

use crate::files::{Bulk, Node};
use crate::store::BlobStore;
use crate::tree::{Contents, Digest, FileState};

/// All that a plan can write.
pub struct Sources<'a> {
    pub contents: Contents<'a>,
    bulks: HashMap<Digest, Bulk>,
    unread: HashMap<Digest, PathBuf>,
    blobs: &'a BlobStore,
}

impl<'a> Sources<'a> {
    pub fn new(contents: Contents<'a>, blobs: &'a BlobStore) -> Self {
        Self {
            contents,
            bulks: HashMap::default(),
            unread: HashMap::default(),
            blobs,
        }
    }

    /// Of two equal bulks, the one that is added later is copied.
    pub fn add(&mut self, node: &Node) -> FileState {
        if let Node::Bulk(bulk) = node {
            self.bulks.insert(bulk.digest.clone(), bulk.clone());
        }
        if let Node::Unread { file, source } = node {
            self.unread.insert(file.key.clone(), source.clone());
        }
        node.add_to(&mut self.contents)
    }

    /// Returns `None` unless the state is a bulk that is at hand or kept.
    pub fn bulk(&self, state: &FileState) -> Option<Bulk> {
        if !state.is_bulk() {
            return None;
        }
        match self.node(state)? {
            Node::Bulk(bulk) => Some(bulk),
            _ => None,
        }
    }

    /// Returns `None` for a content that is no longer kept.
    pub fn node(&self, state: &FileState) -> Option<Node> {
        match state {
            FileState::Bulk(digest) => {
                let at_hand = self.bulks.get(digest).cloned().map(Node::Bulk);
                at_hand.or_else(|| self.blobs.node(state))
            }
            FileState::Unread(file) => self.blobs.node(state).or_else(|| {
                let source = self.unread.get(&file.key)?.clone();
                Some(Node::Unread {
                    file: file.clone(),
                    source,
                })
            }),
            _ => Node::from_state(state, |digest| self.contents.get(digest)),
        }
    }
}
