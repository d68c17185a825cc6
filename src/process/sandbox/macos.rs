//! Confines a command on macOS, with Seatbelt through `sandbox-exec`.

use std::ffi::OsString;

use super::access::Access;
#[cfg(target_os = "macos")]
use super::access::Unavailable;

const LAUNCHER: &str = "/usr/bin/sandbox-exec";

#[cfg(target_os = "macos")]
pub fn check() -> Result<(), Unavailable> {
    if std::path::Path::new(LAUNCHER).is_file() {
        Ok(())
    } else {
        Err(Unavailable::NoLauncher(LAUNCHER))
    }
}

/// The last rule that fits decides. Paths go as parameters, so that none is read as profile text.
pub fn launcher(access: &Access) -> Vec<OsString> {
    let mut profile = String::from(
        "(version 1)(allow default)(deny file-write*)(deny appleevent-send)(deny lsopen)",
    );
    profile += r#"(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))"#;
    if !access.network {
        profile += "(deny network*)";
    }
    let writable = access.writable.iter().map(|path| ("allow", path));
    let closed = access.closed.iter().map(|path| ("deny", path));
    let mut words = vec![OsString::from(LAUNCHER)];
    for (index, (verdict, path)) in writable.chain(closed).enumerate() {
        profile += &format!(r#"({verdict} file-write* (subpath (param "P{index}")))"#);
        words.push(
            [format!("-DP{index}=").as_ref(), path.as_os_str()]
                .into_iter()
                .collect(),
        );
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_parameter_and_what_is_closed_comes_last() {
        let access = Access {
            writable: vec!["/a\")".into()],
            closed: vec!["/a/own".into()],
            network: false,
        };
        let words = launcher(&access);
        assert_eq!(words[1..3], ["-DP0=/a\")", "-DP1=/a/own"]);
        assert!(
            words[4]
                .to_str()
                .unwrap()
                .ends_with(r#"(deny file-write* (subpath (param "P1")))"#)
        );
    }
}
