//! Merges what the stage and the user have each made of one path.

use std::sync::Arc;

use crate::files::Node;
use crate::text::merge::merge_bytes;

/// Makes in `present` the change from `base` to `wanted`. Returns `None` on a conflict.
pub fn merge(base: &Node, present: &Node, wanted: &Node) -> Option<Node> {
    if let Some(node) = one_side(base, present, wanted) {
        return Some(node.clone());
    }
    match (base, present, wanted) {
        (_, Node::Folder { .. }, Node::Folder { .. }) => Some(present.clone()),
        (
            Node::File {
                bytes: base,
                mode: base_mode,
            },
            Node::File {
                bytes: present,
                mode: present_mode,
            },
            Node::File {
                bytes: wanted,
                mode: wanted_mode,
            },
        ) => {
            let bytes = match one_side(base, present, wanted) {
                Some(bytes) => Arc::clone(bytes),
                None => Arc::new(merge_bytes(base, present, wanted)?),
            };
            let mode = *one_side(base_mode, present_mode, wanted_mode).unwrap_or(present_mode);
            Some(Node::File { bytes, mode })
        }
        _ => None,
    }
}

/// The side that has changed, unless both have and disagree.
fn one_side<'a, T: PartialEq>(base: &T, present: &'a T, wanted: &'a T) -> Option<&'a T> {
    if present == base {
        Some(wanted)
    } else if wanted == base || wanted == present {
        Some(present)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str, mode: u32) -> Node {
        Node::File {
            bytes: Arc::new(text.into()),
            mode: Some(mode),
        }
    }

    #[test]
    fn each_side_keeps_its_own_change() {
        let base = file("a\r\nb\r\nc\r\n", 0o644);
        let first = file("A\r\nb\r\nc\r\n", 0o644);
        let last = file("a\r\nb\r\nC\r\n", 0o644);
        let link = Node::Link("elsewhere".into());
        for (present, wanted, merged) in [
            (&first, &last, Some(file("A\r\nb\r\nC\r\n", 0o644))),
            (
                &first,
                &file("a\r\nb\r\nc\r\n", 0o755),
                Some(file("A\r\nb\r\nc\r\n", 0o755)),
            ),
            (&first, &first, Some(first.clone())),
            (&base, &Node::Absent, Some(Node::Absent)),
            (&link, &base, Some(link.clone())),
            (&first, &file("other\r\nb\r\nc\r\n", 0o644), None),
            (&first, &Node::Absent, None),
            (&Node::Absent, &last, None),
            (&first, &link, None),
            (&first, &file("\0\u{1}", 0o644), None),
        ] {
            assert_eq!(
                merge(&base, present, wanted),
                merged,
                "{present:?} and {wanted:?}"
            );
        }
    }
}
