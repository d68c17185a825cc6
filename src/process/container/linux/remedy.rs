//! Works out why a machine refuses a container, and what would allow one.

use std::path::Path;

const APPARMOR: &str = "kernel.apparmor_restrict_unprivileged_userns";

/// Each row is a kernel setting whose 0 turns user namespaces off, and a value that turns them on.
const SWITCHES: [(&str, u32); 2] = [
    ("kernel.unprivileged_userns_clone", 1),
    ("user.max_user_namespaces", 15000),
];

/// Returns the step that allows a container on this machine.
pub fn remedy() -> String {
    let setting = |name: &str| {
        let file = Path::new("/proc/sys").join(name.replace('.', "/"));
        std::fs::read_to_string(file).ok()?.trim().parse().ok()
    };
    let is_in_docker = ["/.dockerenv", "/run/.containerenv"]
        .iter()
        .any(|mark| Path::new(mark).exists());
    remedy_for(
        setting,
        is_in_docker,
        &std::env::current_exe().unwrap_or_default(),
    )
}

fn remedy_for(setting: impl Fn(&str) -> Option<u32>, is_in_docker: bool, program: &Path) -> String {
    for (name, on) in SWITCHES {
        if setting(name) == Some(0) {
            return format!("run `sudo sysctl {name}={on}`, and keep that in /etc/sysctl.d/");
        }
    }
    if is_in_docker {
        let mut remedy = "start this container with `--security-opt seccomp=unconfined --security-opt \
                          apparmor=unconfined --security-opt systempaths=unconfined`, which loosens it"
            .to_owned();
        // Ubuntu's restriction holds for unconfined processes, so those options alone would not help.
        if setting(APPARMOR) == Some(1) {
            remedy +=
                &format!(", and run `sudo sysctl {APPARMOR}=0` on its host, which loosens that");
        }
        return remedy;
    }
    if setting(APPARMOR) == Some(1) {
        return format!(
            "put the line `abi <abi/4.0>, profile redraft \"{}\" flags=(unconfined) {{ userns, }}` \
             in /etc/apparmor.d/redraft, and run `sudo apparmor_parser -r /etc/apparmor.d/redraft`",
            program.display()
        );
    }
    "run redraft where `unshare -Urnpf --mount-proc true` works, such as outside any other sandbox"
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_refusing_has_its_own_remedy() {
        for (name, value, is_in_docker, remedy) in [
            (
                APPARMOR,
                1,
                false,
                "profile redraft \"/opt/redraft\" flags=(unconfined) { userns, }",
            ),
            (APPARMOR, 0, true, "seccomp=unconfined"),
            (APPARMOR, 1, true, "userns=0` on its host"),
            (APPARMOR, 0, false, "unshare -U"),
            (
                "user.max_user_namespaces",
                0,
                false,
                "sysctl user.max_user_namespaces=15000",
            ),
            (
                "kernel.unprivileged_userns_clone",
                0,
                true,
                "userns_clone=1",
            ),
        ] {
            let setting = |asked: &str| (asked == name).then_some(value);
            let given = remedy_for(setting, is_in_docker, Path::new("/opt/redraft"));
            assert!(given.contains(remedy), "{given}");
        }
    }
}
