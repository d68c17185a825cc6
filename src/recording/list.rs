//! Moves the changes that are no sources between an operation and the blob store.

use std::collections::BTreeSet;

use crate::conversation::{ChangeList, Operation};
use crate::store::BlobStore;
use crate::tree::{Area, Change, Delta, show_relative};

const MAX_PLACES_NAMED: usize = 4;

/// With no room in the store, they stay in the operation.
pub fn store_list(operation: &mut Operation, blobs: &BlobStore) {
    let changes = operation.project.iter();
    let listed = Vec::from_iter(changes.filter(|change| !change.area.is_source()));
    if listed.is_empty() {
        return;
    }
    let bytes = serde_json::to_vec(&listed).ok();
    let Some(digest) = bytes.and_then(|bytes| blobs.put_history(&bytes).ok()) else {
        return;
    };
    // What a person would miss is named first.
    let place = |change: &&Change| {
        let folder = change.area.folder(&change.path).unwrap_or(&change.path);
        (
            change.area != Area::Outside,
            folder.is_absolute(),
            show_relative(folder),
        )
    };
    let places: BTreeSet<_> = listed.iter().map(place).collect();
    let places = places.into_iter().map(|(_, _, name)| name);
    operation.list = Some(ChangeList {
        places: places.take(MAX_PLACES_NAMED).collect(),
        digest,
        is_inverted: false,
    });
    operation.project.0.retain(|change| change.area.is_source());
}

/// Returns `None` if the list has given way to newer history.
pub fn load_list(list: &ChangeList, blobs: &BlobStore) -> Option<Delta> {
    let delta: Delta = serde_json::from_slice(&blobs.get(&list.digest)?).ok()?;
    Some(if list.is_inverted {
        delta.invert()
    } else {
        delta
    })
}
