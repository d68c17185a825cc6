//! Seatbelt, through `sandbox-exec`.

use std::ffi::OsString;

use super::Sandbox;

const LAUNCHER: &str = "/usr/bin/sandbox-exec";

#[cfg(target_os = "macos")]
pub fn check() -> Result<(), String> {
    std::path::Path::new(LAUNCHER)
        .is_file()
        .then_some(())
        .ok_or_else(|| format!("there is no sandbox here: {LAUNCHER} is missing"))
}

/// The last rule that fits decides. Paths go as parameters, so that none is read as profile text.
pub fn launcher(sandbox: &Sandbox) -> Vec<OsString> {
    let mut profile = String::from("(version 1)(allow default)(deny file-write*)(deny appleevent-send)(deny lsopen)");
    profile += r#"(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))"#;
    profile += if sandbox.network { "" } else { "(deny network*)" };
    let writable = sandbox.writable.iter().chain(&sandbox.temporary).map(|path| ("allow", path));
    let mut words = vec![OsString::from(LAUNCHER)];
    for (index, (verdict, path)) in writable.chain(sandbox.closed.iter().map(|path| ("deny", path))).enumerate() {
        profile += &format!(r#"({verdict} file-write* (subpath (param "P{index}")))"#);
        words.push([format!("-DP{index}=").as_ref(), path.as_os_str()].into_iter().collect());
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_parameter_and_what_is_closed_comes_last() {
        let sandbox =
            Sandbox { writable: vec!["/a\")".into()], closed: vec!["/a/own".into()], network: false, temporary: None };
        let words = launcher(&sandbox);
        assert_eq!(words[1..3], ["-DP0=/a\")", "-DP1=/a/own"]);
        assert!(words[4].to_str().unwrap().ends_with(r#"(deny file-write* (subpath (param "P1")))"#));
    }
}
