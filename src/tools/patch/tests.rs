//! Holds `apply_patch` to its properties, over random trees.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::ApplyPatch;
use crate::config::Limits;
use crate::effect::Effect;
use crate::store::BlobStore;
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::tools::{Context, Proposal, Tool};
use crate::workspace::Workspace;

type Tree = BTreeMap<String, String>;

/// Few kinds of lines make many repeats, and some look like the format's own marks.
fn trees() -> impl Strategy<Value = Tree> {
    let line = prop::sample::select(vec![
        "a\n",
        "b\n",
        "\n",
        "  a\n",
        "+é\n",
        "@@\n",
        "*** End Patch\n",
        "- \n",
    ]);
    let text = prop::collection::vec(line, 0..9).prop_map(|lines| lines.concat());
    prop::collection::btree_map("(d/)?[abc]", text, 0..5)
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

/// Each chunk has all the lines since the one before as its context, so that it has one place.
fn patch_between(old: &Tree, new: &Tree) -> String {
    let mut patch = String::from("*** Begin Patch\n");
    let mut gone: Vec<&String> = old.keys().filter(|path| !new.contains_key(*path)).collect();
    for (path, text) in new {
        let source = if old.contains_key(path) {
            Some(path)
        } else {
            gone.pop()
        };
        let Some(source) = source else {
            patch += &format!("*** Add File: {path}\n{}", marked('+', text));
            continue;
        };
        patch += &format!("*** Update File: {source}\n");
        if source != path {
            patch += &format!("*** Move to: {path}\n");
        }
        let diff = Diff::new(
            Arc::new(Lines::new(old[source].clone())),
            Arc::new(Lines::new(text.clone())),
        );
        let mut done = 0;
        for hunk in diff.hunks() {
            patch += &marked(' ', diff.old.range(done..hunk.old.start));
            done = hunk.old.end;
            patch += &marked('-', diff.old.range(hunk.old));
            patch += &marked('+', diff.new.range(hunk.new));
        }
        patch += &marked(' ', diff.old.range(done..diff.old.count()));
    }
    for path in gone {
        patch += &format!("*** Delete File: {path}\n");
    }
    patch + "*** End Patch"
}

/// The tree as the patch would leave it, or `None` if the patch is refused.
fn patched(tree: &Tree, patch: &str, context: &Context) -> Option<Tree> {
    let mut tree = tree.clone();
    if let Proposal::Effect(Effect::Change(changes)) = ApplyPatch
        .propose(&json!({ "input": patch }), context)
        .ok()?
    {
        for change in changes.by_path() {
            let path = change.location.shown().to_owned();
            match change.after.bytes() {
                Some(bytes) => tree.insert(path, String::from_utf8_lossy(bytes).into()),
                None => tree.remove(&path),
            };
        }
    }
    Some(tree)
}

fn project(tree: &Tree) -> (tempfile::TempDir, Context) {
    let scratch = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(scratch.path()).unwrap();
    std::fs::create_dir(root.join("d")).unwrap();
    for (path, text) in tree {
        std::fs::write(root.join(path), text).unwrap();
    }
    let context = Context {
        editor: None,
        seen_texts: Arc::new(BlobStore::new(root.join("blobs"), 0)),
        workspace: Arc::new(Workspace::new(root, &[]).unwrap()),
        read_state: Arc::default(),
        limits: Limits::default(),
        secrets: crate::secrets::Secrets::new(String::new),
        permitted: Vec::new(),
        stop: Default::default(),
    };
    (scratch, context)
}

/// Writes a section for each step that is possible by then, and does the same to `tree`.
fn sections(steps: &[(u8, String, String)], tree: &mut Tree) -> String {
    let mut patch = String::new();
    for (number, (kind, path, other)) in steps.iter().enumerate() {
        let line = format!("line {number}\n");
        let Some(text) = tree.remove(path) else {
            patch += &format!("*** Add File: {path}\n+{line}");
            tree.insert(path.clone(), line);
            continue;
        };
        if *kind == 0 {
            patch += &format!("*** Delete File: {path}\n");
            continue;
        }
        patch += &format!("*** Update File: {path}\n");
        let mut destination = path;
        if *kind > 1 && !tree.contains_key(other) {
            patch += &format!("*** Move to: {other}\n");
            destination = other;
        }
        patch += &format!("@@\n+{line}");
        tree.insert(destination.clone(), text + &line);
    }
    patch
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(17), ..ProptestConfig::default() })]

    #[test]
    fn a_patch_turns_one_tree_into_the_other_and_cut_anywhere_it_is_refused(old in trees(), new in trees()) {
        prop_assume!(old != new);
        let (_scratch, context) = project(&old);
        let patch = patch_between(&old, &new);
        prop_assert_eq!(patched(&old, &patch, &context), Some(new), "{}", patch);
        for (cut, _) in patch.char_indices() {
            let start = crate::text::head(&patch, cut);
            // A patch that is cut right after this line of a file reads as one with a padded end.
            if !start.trim_end().ends_with(" *** End Patch") {
                prop_assert_eq!(patched(&old, start, &context), None);
            }
        }
    }

    #[test]
    fn each_section_sees_what_those_before_it_have_done(
        old in trees(),
        steps in prop::collection::vec((0..4_u8, "[abc]", "[abcx]"), 1..7),
    ) {
        let (_scratch, context) = project(&old);
        let mut new = old.clone();
        let patch = format!("*** Begin Patch\n{}*** End Patch", sections(&steps, &mut new));
        prop_assert_eq!(patched(&old, &patch, &context), Some(new), "{}", patch);
    }
}
