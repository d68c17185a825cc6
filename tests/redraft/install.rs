//! `scripts/install` against a release on a loopback server, and the Debian package.

use std::process::Command;

use crate::support::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/install");

/// Serves a release whose program only prints a word. `spoil` runs once its checksum is taken.
fn install(spoil: &str) -> (World, Run) {
    let world = World::new();
    let name = format!(
        "redraft-v1.0.0-{}-unknown-linux-gnu",
        std::env::consts::ARCH
    );
    world.put_program(format!("{name}/bin/redraft"), "echo installed");
    world.put(format!("{name}/share/man/man1/redraft.1"), "manual");
    world.sh(&format!(
        "tar -czf {name}.tar.gz {name}; sha256sum *.gz > SHA256SUMS; {spoil}"
    ));
    let folder = world.project.clone();
    world.server.route("GET /release/", move |request| {
        let name = request.head.split([' ', '/']).nth(3).unwrap();
        match std::fs::read(folder.join(name)) {
            Ok(bytes) => download(bytes),
            Err(_) => raw(404, "", ""),
        }
    });
    let mut command = Command::new(SCRIPT);
    command.arg(format!("{}/release/", world.server.url));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", world.project.join("my home"));
    let run = command.output().unwrap().into();
    (world, run)
}

#[test]
fn a_release_is_installed_with_its_manual() {
    let (world, run) = install("true");
    assert_has(run.ends_with(0).stdout, "to your PATH");
    let program = world.project.join("my home/.local/bin/redraft");
    assert_eq!(
        Command::new(program).output().unwrap().stdout,
        b"installed\n"
    );
    assert_eq!(
        world.text("my home/.local/share/man/man1/redraft.1"),
        "manual"
    );
}

#[test]
fn a_bad_release_installs_nothing() {
    for (spoil, expected) in [
        ("echo more | tee -a *.gz", "does not match its checksum"),
        ("rm *.gz", "error: 404"),
        ("echo '<html>' > SHA256SUMS", "is no list of checksums"),
        ("rm SHA256SUMS", "cannot be downloaded"),
        ("sed -i s/linux/plan9/ SHA256SUMS", "has no archive for"),
    ] {
        let (world, run) = install(spoil);
        assert_has(run.ends_with(1).stderr, expected);
        assert!(!world.project.join("my home").exists());
    }
}

#[test]
fn a_folder_of_the_prefix_may_be_a_link() {
    let (world, run) = install(
        "mkdir -p 'my home'/.local/man 'my home'/.local/share; ln -s ../man 'my home'/.local/share/man",
    );
    run.ends_with(0);
    assert_eq!(world.text("my home/.local/man/man1/redraft.1"), "manual");
}

#[test]
fn a_prefix_that_cannot_be_written_gets_no_file() {
    let (world, run) = install("mkdir -p 'my home'/.local; touch 'my home'/.local/share");
    assert_has(run.ends_with(1).stderr, "cannot be written");
    assert!(!world.project.join("my home/.local/bin/redraft").exists());
}

/// The package's scripts change the system, so it is only unpacked.
#[test]
fn the_debian_package_has_the_program_at_the_path_that_its_profile_names() {
    if Command::new("dpkg-deb").arg("--version").output().is_err() {
        return skip("there is no dpkg-deb");
    }
    let world = World::new();
    world.put_program("files/bin/redraft", "echo installed");
    world.put("files/share/man/man1/redraft.1", "manual");
    world.put("files/share/zsh/site-functions/_redraft", "");
    world.put("files/share/doc/redraft/LICENSE", "");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/package-debian");
    world.sh(&format!(
        "'{script}' files 1.0.0 aarch64-unknown-linux-gnu; dpkg-deb --raw-extract redraft_1.0.0_arm64.deb root"
    ));
    assert_eq!(world.sh("root/usr/bin/redraft"), "installed\n");
    assert_has(
        world.text("root/usr/share/redraft/apparmor-profile"),
        " /usr/bin/redraft flags=(unconfined) {\n  userns,",
    );
    assert_has(
        world.text("root/DEBIAN/postinst"),
        "/usr/share/redraft/apparmor-profile",
    );
    assert!(!world.text("root/DEBIAN/control").contains('@'));
}
