//! The home's hidden entries and the user's secret variables are closed to sandboxed commands.

use super::*;

/// The values here have no secret's shape, so only the sandbox can keep them from the model.
fn with_home(lack: &str) -> Option<World> {
    let mut world = on_kernel_with(lack)?;
    for closed in [
        ".ssh/id",
        ".netrc",
        ".config/gh/hosts.yml",
        ".local/share/keys/one",
        ".cargo/credentials.toml",
        ".tool/auth.json",
        "dotfiles/aws/key",
    ] {
        world.put(format!("../user/{closed}"), "walnut\n");
    }
    for open in [
        "notes.txt",
        ".cargo/config.toml",
        ".config/git/ignore",
        ".tool/share/word",
        ".cache/pip/wheel",
    ] {
        world.put(format!("../user/{open}"), "quince\n");
    }
    world.put_program("../user/.tool/bin/greet", "cat ~/.tool/share/word");
    world.put_program(
        "../user/.local/share/linked/bin/linked",
        "cat ~/.local/share/linked/word",
    );
    world.put("../user/.local/share/linked/word", "quince\n");
    world.sh("cd; mkdir .local/bin; ln -s ../share/linked/bin/linked .local/bin; ln -s dotfiles/aws .aws; ln -s /usr .system");
    let (root, usual) = (world.root.display(), std::env::var("PATH").unwrap());
    let path = format!("{root}/user/.tool/bin:{root}/user/.local/bin:{usual}");
    world.environment.push(("PATH", path.into()));
    Some(world)
}

#[test]
fn credentials_are_closed_and_toolchains_are_open() {
    for (lack, mode) in [
        ("", "auto"),
        ("", "stage"),
        ("no-namespaces", "auto"),
        ("no-namespaces", "stage"),
        ("only-bwrap", "auto"),
    ] {
        let Some(world) = with_home(lack) else { return };
        let run = world.run(&["--mode", mode, "go"], [
            shell("grep -Rs walnut ~/.[a-r]* ~/.ssh ~/.tool ~/dotfiles; true"),
            shell("greet; linked; cd; cat notes.txt .cargo/config.toml .config/git/ignore .cache/pip/wheel"),
            read("~/.ssh/id"),
            read("~/.aws/key"),
            call("search_files", json!({ "pattern": "w.lnut", "path": "~/.config" })),
            read("~/.cargo/config.toml"),
        ]);
        assert_eq!(run.outputs()[0], "[No output.]");
        assert_eq!(run.outputs()[1], ["quince"; 6].join("\n"), "{lack} {mode}");
        assert_eq!(
            run.statuses()[2..],
            ["rejected", "rejected", "rejected", "ok"]
        );
    }
}

#[test]
fn a_folder_of_dotfiles_on_the_path_opens_no_credential_that_is_linked_to_it() {
    let Some(mut world) = with_home("") else {
        return;
    };
    world.put_program("../user/dotfiles/bin/mine", "echo quince");
    world.sh("cd; mkdir dotfiles/cloud .docker; echo walnut | tee dotfiles/cloud/key > dotfiles/docker.json; \
              ln -s ../dotfiles/cloud .config/cloud; ln -s ../dotfiles/docker.json .docker/config.json");
    let path = format!("{}/user/dotfiles/bin:/usr/bin:/bin", world.root.display());
    world.environment.push(("PATH", path.into()));
    let run = world.turn([shell("mine; grep -rs walnut ~/dotfiles; true")]);
    assert_eq!(run.outputs(), ["quince"]);
}

#[test]
fn a_link_that_a_command_leaves_in_the_project_opens_nothing() {
    let Some(mut world) = with_home("") else {
        return;
    };
    let path = format!("{}/bin:/usr/bin:/bin", world.project.display());
    world.environment.push(("PATH", path.into()));
    let run = world.turn([shell("ln -s ~/.ssh bin"), shell("cat ~/.ssh/id")]);
    assert_eq!(run.statuses(), ["ok", "failed"]);
}

#[test]
fn a_block_offers_that_one_file() {
    let Some(world) = with_home("") else { return };
    world.put(
        "../user/.kube/config",
        "server: pelican\ntoken: walnut-of-the-cluster\n",
    );
    let mut terminal = in_auto(&world, [shell("cat ~/.kube/config")]);
    terminal.see("with that place readable?");
    terminal.answer("a");
    terminal.see("ALL-DONE");
    assert_has(
        world.server.told("tool").concat(),
        "server: pelican\ntoken: [secret:token:",
    );
    assert_has(world.redraft(&["rules"]).stdout, "read:");
    let run = world.turn([
        shell("cat ~/.kube/config"),
        read("~/.kube/config"),
        shell("cat ~/.netrc"),
    ]);
    assert_eq!(run.statuses()[..2], ["ok"; 2]);
    assert_has(&run.outputs()[2], "kept it from reading");

    world.configure("[sandbox]\nreadable = ['~/.ssh']");
    assert_eq!(world.turn([shell("cat ~/.ssh/id")]).outputs(), ["walnut"]);
}

#[test]
fn a_command_that_does_without_a_closed_file_asks_nothing_and_one_yes_leaks_nothing() {
    let Some(world) = with_home("") else { return };
    world.put(
        "../user/.netrc",
        "machine a.test login me password walnut-of-a-site\n",
    );
    let mut terminal = in_auto(&world, [shell(". ~/.netrc; true"), shell("cat ~/.netrc")]);
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_has(&world.server.told("tool")[1], "password [secret:password:");
}

#[test]
fn a_tool_gets_its_settings_without_their_tokens() {
    let Some(world) = with_home("") else { return };
    world.put(
        "../user/.gitconfig",
        "[user]\n\tname = Ada\n[include]\n\tpath = .work\n",
    );
    world.put(
        "../user/.work",
        "[url \"https://me:walnut@git.test/\"]\n\tinsteadOf = g:\n",
    );
    world.put(
        "../user/.npmrc",
        "registry=https://npm.test/\n//npm.test/:_authToken=walnut\n",
    );
    let run = world.turn([shell(
        "git config --global --list; cat $NPM_CONFIG_USERCONFIG",
    )]);
    assert_eq!(
        run.outputs(),
        ["user.name=Ada\nurl.https://git.test/.insteadof=g:\nregistry=https://npm.test/"]
    );
}

#[test]
fn a_token_in_a_cache_is_not_there_and_the_cache_takes_new_files() {
    for mode in ["auto", "stage"] {
        let Some(world) = with_home("") else { return };
        world.put("../user/.cache/huggingface/token", "walnut\n");
        let script = "cd ~/.cache; mkdir new; echo fresh > new/a; cat new/a huggingface/token";
        let run = world.run(&["--mode", mode, "go"], [shell(script)]);
        assert_has(
            &run.outputs()[0],
            "fresh\ncat: huggingface/token: No such file",
        );
    }
}

#[test]
fn a_hook_of_the_users_runs_from_a_hidden_folder() {
    let Some(world) = with_home("") else { return };
    world.put_program("../user/.hooks/note", "echo pelican");
    world.configure("[[hooks]]\non = 'prompt'\ncommand = '\"$HOME/.hooks/note\"'");
    world.turn([]);
    assert_has(world.server.ever_sent(), "]\\npelican");
}

#[test]
fn a_project_is_open_in_a_hidden_folder_but_opens_none_by_holding_them() {
    let Some(mut world) = with_home("") else {
        return;
    };
    world.project = world.root.join("user/.config/editor");
    world.put("init.lua", "quince\n");
    let run = world.turn([shell("cp init.lua new.lua; cat new.lua ../gh/hosts.yml")]);
    assert_has(
        &run.outputs()[0],
        "quince\ncat: ../gh/hosts.yml: Permission denied",
    );

    world.project = world.root.join("user");
    let search = call("search_files", json!({ "pattern": "w.lnut" }));
    let run = world.turn([
        read(".ssh/id"),
        shell("cat .netrc"),
        search,
        read("notes.txt"),
    ]);
    assert_eq!(run.statuses(), ["rejected", "failed", "ok", "ok"]);
    assert!(
        !run.outputs()[2].contains(".netrc:"),
        "{}",
        run.outputs()[2]
    );
}

#[test]
fn secret_variables_stay_out_and_the_model_is_told_their_names() {
    let Some(mut world) = sandboxed() else { return };
    let variables = [
        ("DEPLOY_TOKEN", "walnut-1"),
        ("TEST_DB_PASSWORD", "walnut-2"),
        ("APP_STAGE", "dev"),
        ("PIP_INDEX_URL", "https://me:walnut@index.test/simple"),
    ];
    world
        .environment
        .extend(variables.map(|(name, value)| (name, value.into())));
    world.configure("[sandbox]\nvariables = ['TEST_DB_PASSWORD']");
    let run = world.turn([shell(
        "echo ${#DEPLOY_TOKEN} ${#TEST_DB_PASSWORD} $APP_STAGE $PIP_INDEX_URL",
    )]);
    assert_eq!(run.outputs(), ["0 8 dev https://index.test/simple"]);
    assert_has(
        world.server.situation().concat(),
        "secrets in DEPLOY_TOKEN, PIP_INDEX_URL.",
    );
}

#[test]
fn a_command_can_search_a_saved_output() {
    let Some(world) = sandboxed() else { return };
    for mode in ["auto", "stage"] {
        let search = shell("grep -shx 4500 $REDRAFT_HOME/sessions/*/*/output/*; true");
        let run = world.run(&["--mode", mode, "go"], [shell("seq 9000"), search]);
        assert_eq!(run.outputs()[1], "4500");
    }
}
