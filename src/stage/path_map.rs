//! Stores a map whose keys are paths as a list of pairs, since a name need not be Unicode.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::tree::StoredName;

pub fn serialize<T: Serialize, S: Serializer>(
    map: &BTreeMap<PathBuf, T>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        map.iter()
            .map(|(path, value)| (StoredName::of_path(path.clone()), value)),
    )
}

pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<PathBuf, T>, D::Error> {
    let mut map = BTreeMap::new();
    for (name, value) in Vec::<(StoredName, T)>::deserialize(deserializer)? {
        let path = name.into_path();
        if !path
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(D::Error::custom("a path leads out of the project"));
        }
        map.insert(path, value);
    }
    Ok(map)
}
