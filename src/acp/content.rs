//! Converts the protocol's blocks of content to and from our own types.

use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::{
    ContentBlock, Diff, EmbeddedResourceResource, ImageContent, ToolCallContent,
};
use base64::Engine;
use url::Url;

use crate::conversation::{Attachment, Image, Prompt};
use crate::effect::{ChangeSet, FileChange, FileDiff};
use crate::files::Node;

pub fn diffs(changes: &ChangeSet) -> Vec<ToolCallContent> {
    changes.files().iter().map(diff).collect()
}

pub fn diff(file: &FileChange) -> ToolCallContent {
    shown_diff(
        &file.as_shown(),
        file.location.in_project(),
        file.before != Node::Absent,
    )
}

/// What has no lines to show is described in words.
pub fn shown_diff(
    FileDiff { path, label, diff }: &FileDiff,
    real: &Path,
    existed: bool,
) -> ToolCallContent {
    match diff {
        Some(diff) if label.is_empty() || !diff.hunks().is_empty() => {
            Diff::new(sendable(real), diff.new.text())
                .old_text(existed.then(|| diff.old.text().to_owned()))
                .into()
        }
        _ => format!("{path}: {label}").into(),
    }
}

/// JSON cannot hold a name that is not Unicode.
pub fn sendable(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

/// A stored prompt, as the editor shows it again.
pub fn blocks(prompt: &Prompt) -> Vec<ContentBlock> {
    let images = prompt
        .images
        .iter()
        .map(|image| ContentBlock::Image(ImageContent::new(&*image.data, &image.media_type)));
    std::iter::once(prompt.text.as_str().into())
        .chain(images)
        .collect()
}

/// A file that comes with the prompt leaves its name at its place in the sentence.
pub fn prompt(blocks: Vec<ContentBlock>) -> Prompt {
    let mut prompt = Prompt::default();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => prompt.text += &text.text,
            ContentBlock::Image(image) => prompt.images.push(Image {
                media_type: image.mime_type,
                data: image.data.into(),
            }),
            ContentBlock::ResourceLink(link) => match file_and_lines(&link.uri) {
                Some((path, lines)) => prompt.text += &format!(" @\"{}\"{lines} ", path.display()),
                None => prompt.text += &link.uri,
            },
            ContentBlock::Resource(embedded) => embed(embedded.resource, &mut prompt),
            _ => {
                prompt.text +=
                    "[Something that redraft cannot read, such as audio, is left out here.]"
            }
        }
    }
    prompt
}

fn embed(resource: EmbeddedResourceResource, prompt: &mut Prompt) {
    let (uri, text) = match resource {
        EmbeddedResourceResource::TextResourceContents(resource) => {
            (resource.uri, Some(resource.text))
        }
        EmbeddedResourceResource::BlobResourceContents(resource) => {
            let bytes = base64::prelude::BASE64_STANDARD
                .decode(resource.blob)
                .unwrap_or_default();
            match Image::of(&bytes) {
                Some(image) => {
                    prompt.images.push(image);
                    (resource.uri, None)
                }
                None => (
                    resource.uri,
                    Some(
                        String::from_utf8(bytes)
                            .unwrap_or_else(|_| "[This is neither text nor an image.]".into()),
                    ),
                ),
            }
        }
        _ => return,
    };
    let label = match file_and_lines(&uri) {
        Some((path, lines)) => format!("{}{lines}", path.display()),
        None => uri,
    };
    prompt.text += &format!("[{label}]");
    prompt.attachments.extend(text.map(|text| Attachment {
        label,
        text,
        seen: None,
    }));
}

/// Editors write a range as `#L10:12`, `#L10-12` or `#L10-L12`. It comes back as `:10-12`.
fn file_and_lines(uri: &str) -> Option<(PathBuf, String)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let range = url
        .fragment()
        .and_then(|fragment| fragment.strip_prefix('L'));
    let lines = range.map(|range| format!(":{}", range.replace('L', "").replace(':', "-")));
    Some((url.to_file_path().ok()?, lines.unwrap_or_default()))
}
