//! Stores a map whose keys are paths as a list of pairs, since a name need not be Unicode.

use std::path::{Component, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::stored_name::StoredName;

pub fn serialize<'a, T: Serialize + 'a, S: Serializer>(
    map: impl IntoIterator<Item = (&'a PathBuf, &'a T)>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        map.into_iter()
            .map(|(path, value)| (StoredName::of_path(path.clone()), value)),
    )
}

pub fn deserialize<
    'de,
    T: Deserialize<'de>,
    Map: FromIterator<(PathBuf, T)>,
    D: Deserializer<'de>,
>(
    deserializer: D,
) -> Result<Map, D::Error> {
    let mut pairs = Vec::new();
    for (name, value) in Vec::<(StoredName, T)>::deserialize(deserializer)? {
        let path = name.into_path();
        if !path
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(D::Error::custom("a path leads out of the project"));
        }
        pairs.push((path, value));
    }
    Ok(pairs.into_iter().collect())
}
