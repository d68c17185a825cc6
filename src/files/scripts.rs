//! Tells a script or a program from data, by its name.

use std::path::Path;

use super::below::has_extension;

/// A file with another ending is data, which a command may well write to.
const CODE_EXTENSIONS: [&str; 26] = [
    "awk", "bash", "bat", "cjs", "cmd", "cts", "exe", "exs", "fish", "go", "jar", "java", "js",
    "jsx", "lua", "mjs", "mts", "php", "pl", "ps1", "py", "rb", "sh", "ts", "tsx", "zsh",
];

pub fn is_script_name(path: &Path) -> bool {
    has_extension(path, &CODE_EXTENSIONS)
}
