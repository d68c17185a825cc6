//! Secrets are masked wherever text goes, and work with their files goes on. Every value is made up.

use crate::support::*;

const TOKEN: &str = "tQ4vLx8Rk2Zp7WmN5cHy3BdJ";

fn dotenv() -> String {
    format!("PORT=3000\nAPI_TOKEN={TOKEN}\n")
}

fn project() -> World {
    let world = World::new();
    world.put(".gitignore", ".env*\nlocal/\n");
    world.put("app.py", "engine = 'postgres'\n");
    world.sh("git init -q; git add .; git commit -qm first");
    world.put(".env", dotenv());
    world
}

fn in_full(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    world.run(&["--mode", "full", "go"], answers).ends_with(0)
}

/// The mask that the model is shown for the token. Another run gives the same.
fn mask_of_token(world: &World) -> String {
    let shown = in_full(world, [read(".env")]).outputs().remove(0);
    shown.trim_end().rsplit('=').next().unwrap().into()
}

/// Undo keeps private copies of whole files, which are no conversation.
#[track_caller]
fn assert_nowhere(value: &str, world: &World, run: &Run) {
    assert!(
        !world.server.ever_sent().contains(value),
        "sent: {:?}",
        run.outputs()
    );
    assert!(
        !run.stdout.contains(value) && !run.stderr.contains(value),
        "printed"
    );
    for file in walk(&world.home) {
        let is_copy = ["copies", "bases", "spares", "recording", "config.toml"]
            .iter()
            .any(|name| file.iter().any(|part| part == *name));
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        assert!(
            is_copy || !text.contains(value),
            "stored in {}",
            file.display()
        );
    }
}

#[test]
fn the_model_sees_the_names_and_no_value_by_any_road() {
    let mut world = project();
    world.environment.push(("REDRAFT_LOG", "trace".into()));
    world.put("AGENTS.md", format!("The token is {TOKEN}.\n"));
    world.configure("[[hooks]]\non = 'prompt'\ncommand = 'cat .env'\n[[hooks]]\non = 'turn_end'\ncommand = 'cat .env; exit 1'");
    let answers = [
        read(".env"),
        call(
            "search_files",
            json!({ "pattern": "TOKEN", "path": ".env" }),
        ),
        shell(
            "seq 9000; . ./.env; echo $API_TOKEN | cut -c3-14; echo $API_TOKEN | base64; echo failed for $API_TOKEN",
        ),
        job("cat .env"),
        edit(".env", "API_TOKEN=something else\n", ""),
        edit(".env", "3000", "4000"),
        call("delegate", json!({ "task": "look" })),
        read(".env"),
        say(TOKEN),
    ];
    let prompt = format!("use {TOKEN} of @.env");
    let run = world
        .run(&["--mode", "full", "--check", "cat .env", &prompt], answers)
        .ends_with(0);
    assert_has(&run.outputs()[0], "PORT=3000\nAPI_TOKEN=[secret:API_TOKEN:");
    assert_has(&run.outputs()[2], "failed for [secret:API_TOKEN:");
    for spelling in ["4vLx8Rk2Zp7W", "dFE0dkx4OFJrMlpw"] {
        assert_nowhere(spelling, &world, &run);
    }
}

#[test]
fn a_secret_is_known_from_wherever_it_is_kept() {
    let mut world = project();
    world.put("deploy/prod.env", "BANK_PASSWORD=quince-in-a-folder\n");
    world.put(
        "local/.env.test",
        "\u{feff}A_KEY = \"quince-with-a-mark\"\r\n",
    );
    world.sh("git remote add origin https://me:quinceofgit@git.invalid/shop.git");
    world
        .environment
        .push(("DEPLOY_TOKEN", "quince-of-the-shell".into()));
    world
        .environment
        .push(("DATABASE_URL", "postgres://app:quince%2Fdb@db/app".into()));
    world.configure(
        "headers = { X-Team-Key = 'quince-of-a-header' }\n[mcp.dead]\n\
         command = ['no-such-server', '--token', 'quince-of-a-flag']\nenv = { SECRET = 'quince-of-a-server' }",
    );
    let values = "quince-in-a-folder quince-with-a-mark quinceofgit quince-of-the-shell quince/db quince-of-a-header \
                  quince-of-a-flag quince-of-a-server";
    world.put("values.txt", values);
    let run = in_full(&world, [shell("cat values.txt")]);
    assert_eq!(
        run.outputs()[0].matches("[secret:").count(),
        8,
        "{}",
        run.outputs()[0]
    );
    assert!(!world.server.ever_sent().contains("quince"));
}

#[test]
fn a_package_knows_the_secrets_of_its_whole_repository() {
    let mut world = project();
    world.put("api/log.txt", TOKEN);
    world.project.push("api");
    assert_has(
        &in_full(&world, [read("log.txt")]).outputs()[0],
        "[secret:API_TOKEN:",
    );
}

#[test]
fn a_secret_that_comes_or_goes_during_a_turn_is_masked() {
    for mode in ["full", "stage"] {
        if mode == "stage" && sandboxed().is_none() {
            return;
        }
        let world = project();
        let file = world.project.join(".env");
        let saved = move || std::fs::write(file, "NEW_PASSWORD=saved-quince\n").unwrap();
        let answers = [
            shell("printf 'MADE_PASSWORD=made-%s\\n' quince | tee .env.local"),
            shell("mv .env old.txt; cat old.txt"),
            shell("printf 'saved-%s' quince").after(saved),
        ];
        let run = world.run(&["--mode", mode, "go"], answers).ends_with(0);
        assert!(
            run.outputs()
                .iter()
                .all(|output| output.contains("[secret:")),
            "{:?}",
            run.outputs()
        );
    }
}

#[test]
fn a_password_that_is_a_word_of_the_project_is_left_alone() {
    let world = project();
    world.put(".env", "DB_PASSWORD=postgres\nMAIL_PASSWORD=marmalade\n");
    world.put("untracked.txt", "marmalade\n");
    let outputs = in_full(&world, [read("app.py"), read(".env")]).outputs();
    assert_eq!(outputs[0], "engine = 'postgres'\n");
    assert_has(&outputs[1], "DB_PASSWORD=postgres\nMAIL_PASSWORD=[secret:");
}

#[test]
fn the_middle_of_a_key_is_masked_without_its_markers() {
    let world = project();
    let line = format!("{TOKEN}{}", String::from_iter(TOKEN.chars().rev()))
        .replace('t', "u")
        .to_lowercase();
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
    world.put("settings.js", format!("KEY = `{begin}\n{line}\n{end}`\n"));
    let page = call(
        "read_file",
        json!({ "path": "settings.js", "offset": 2, "limit": 1 }),
    );
    let run = in_full(&world, [page]);
    assert_nowhere(&line, &world, &run);
}

#[test]
fn every_kind_of_edit_keeps_the_secret_and_the_files_bytes() {
    let world = project();
    let mask = mask_of_token(&world);
    let patch = format!(
        "*** Begin Patch\n*** Update File: .env\n@@\n-PORT=3000\n+PORT=4000\n API_TOKEN={mask}\n*** End Patch"
    );
    for change in [
        write(".env", &format!("PORT=4000\nAPI_TOKEN={mask}\n")),
        edit(
            ".env",
            &format!("3000\nAPI_TOKEN={mask}"),
            &format!("4000\nAPI_TOKEN={mask}"),
        ),
        call("apply_patch", json!({ "input": patch })),
    ] {
        world.put(".env", dotenv().replace('\n', "\r\n"));
        let run = world
            .run(&["--mode", "edits", "go"], [read(".env"), change])
            .ends_with(0);
        assert_eq!(run.statuses(), ["ok"; 2], "{:?}", run.outputs());
        assert_eq!(
            world.text(".env"),
            format!("PORT=4000\r\nAPI_TOKEN={TOKEN}\r\n")
        );
        assert_nowhere(TOKEN, &world, &run);
    }
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(world.text(".env"), dotenv().replace('\n', "\r\n"));
}

#[test]
fn a_mask_is_never_written_as_a_value_nor_turned_into_one_elsewhere() {
    let world = project();
    let mask = mask_of_token(&world);
    let before = snapshot(&world.project);
    let run = in_full(
        &world,
        [
            write("config.py", &format!("token = '{mask}'\n")),
            edit("app.py", "postgres", &mask),
            edit(".env", "3000", "[secret:API_TOKEN:000000]"),
            shell(&format!("echo 'API_TOKEN={mask}' > .env")),
            write(".env.test", "API_TOKEN=[secret:API_TOKEN]\n"),
            shell("echo 'API_TOKEN=[secret:API_TOKEN]' > .env"),
        ],
    );
    assert_eq!(run.statuses(), ["failed"; 6]);
    for output in run.outputs() {
        assert_has(output, "is a mask and no value");
    }
    assert_eq!(snapshot(&world.project), before);
}

#[test]
fn a_key_can_be_moved_from_the_code_to_a_file_of_secrets() {
    let world = World::new();
    world.put("app.py", format!("token = 'ghp_{TOKEN}'\n"));
    let shown = in_full(&world, [read("app.py")]).outputs().remove(0);
    let mask = shown.split('\'').nth(1).unwrap();
    let run = in_full(
        &world,
        [read("app.py"), write(".env", &format!("HUB={mask}\n"))],
    );
    assert_eq!(world.text(".env"), format!("HUB=ghp_{TOKEN}\n"));
    assert_nowhere(TOKEN, &world, &run);
}

#[test]
fn a_file_of_secrets_that_no_search_has_found_is_known_when_a_command_names_it() {
    let world = project();
    world.put("../neighbour/.env", "MAIL_PASSWORD=quince-next-door\n");
    assert_has(
        &in_full(&world, [shell("cat ../neighbour/.env")]).outputs()[0],
        "=[secret:",
    );
}

#[test]
fn a_file_of_secrets_is_known_in_build_output_among_packages_and_when_it_is_new() {
    let search = |path| call("search_files", json!({ "pattern": "MAIL", "path": path }));
    for (file, is_new, look) in [
        ("dist/.env", false, shell("grep -rh MAIL .")),
        ("node_modules/mail/.env", false, shell("grep -r MAIL .")),
        ("node_modules/mail/.env", false, search("node_modules")),
        ("api/prod.env", true, search(".")),
        ("api/.env", true, shell("cd api && cat .env")),
        ("api/deep/.env", true, shell("grep -rh MAIL .")),
        ("prod.env", true, shell("grep -rh MAIL .")),
    ] {
        let world = project();
        world.put(".gitignore", ".env\ndist/\nnode_modules/\n");
        let path = world.project.join(file);
        let save = move || {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "MAIL_PASSWORD=quince-far-away\n").unwrap();
        };
        let look = if is_new {
            look.after(save)
        } else {
            save();
            look
        };
        let run = in_full(&world, [look]);
        assert_has(&run.outputs()[0], "MAIL_PASSWORD=[secret:");
        assert_nowhere("quince", &world, &run);
    }
}

#[test]
fn a_large_file_of_secrets_and_a_short_key_are_masked() {
    let mut world = project();
    let remarks = "# a remark\n".repeat(100_000);
    world.put("prod.env", remarks + "MAIL_PASSWORD=quince-at-the-end\n");
    world.environment.push(("GATEWAY", "sk-1q7z".into()));
    world.configure("api_key_env = 'GATEWAY'");
    world.put("values.txt", "quince-at-the-end sk-1q7z");
    let shown = in_full(&world, [shell("cat values.txt")]).outputs();
    assert_eq!(shown[0].matches("[secret:").count(), 2, "{shown:?}");
}

#[test]
fn a_change_that_would_lose_a_secret_asks() {
    let world = project();
    let delete = call(
        "apply_patch",
        json!({ "input": "*** Begin Patch\n*** Delete File: .env\n*** End Patch" }),
    );
    let answers = [
        read(".env"),
        write(".env", "PORT=3000\nAPI_TOKEN=fill-me-in\n"),
        delete,
    ];
    let run = world.run(&["--mode", "edits", "go"], answers).ends_with(0);
    assert_eq!(run.statuses(), ["ok", "rejected", "rejected"]);
    assert_has(&run.outputs()[1], "drops a secret (API_TOKEN)");
    assert_eq!(world.text(".env"), dotenv());
}

#[test]
fn a_rewrite_never_puts_back_a_value_that_the_user_has_replaced() {
    let world = project();
    let mask = mask_of_token(&world);
    let file = world.project.join(".env");
    let rotate = move || std::fs::write(file, "PORT=3000\nAPI_TOKEN=rotated-quince\n").unwrap();
    let rewrite = write(".env", &format!("PORT=4000\nAPI_TOKEN={mask}\n")).after(rotate);
    assert_has(
        &in_full(&world, [read(".env"), rewrite]).outputs()[1],
        "changed since you read it",
    );
    assert_eq!(world.text(".env"), "PORT=3000\nAPI_TOKEN=rotated-quince\n");
}

#[test]
fn the_user_releases_one_value_and_takes_that_back() {
    let world = project();
    world.put(
        ".env",
        dotenv() + "MAPS_KEY=open-quince\nDB_PASS=first-quince\n# DB_PASS=second-quince\n",
    );
    let mut terminal = world.terminal(&[], size(160, 40));
    terminal.command("/secrets", "(from .env)");
    assert!(!terminal.text().contains("quince"));
    terminal.command(
        "/secrets release DB_PASS",
        "several values are named DB_PASS",
    );
    terminal.command(
        "/secrets release NOTHING",
        "no masked value is named NOTHING",
    );
    terminal.command("/secrets release MAPS_KEY", "no longer masked");
    let shown = || in_full(&world, [read(".env")]).outputs().remove(0);
    assert_has(shown(), "MAPS_KEY=open-quince\nDB_PASS=[secret:");

    let rules = world.redraft(&["rules"]).stdout;
    let rule = rules
        .split_whitespace()
        .find(|word| word.starts_with("secret:MAPS_KEY:"));
    world
        .redraft(&["rules", "--revoke", rule.unwrap()])
        .ends_with(0);
    assert_has(shown(), "MAPS_KEY=[secret:");
}

#[test]
fn an_export_masks_what_was_stored_before_it_was_known() {
    let world = project();
    world.put("notes.txt", "late<&>quince\n");
    in_full(&world, [read("notes.txt")]);
    world.put(".env", "DB_PASSWORD='late<&>quince'\n");
    let mut terminal = world.terminal(&["--continue"], size(160, 40));
    terminal.command("/export chat.html", "Exported");
    let page = world.text("chat.html");
    assert!(page.contains("[secret:DB_PASSWORD:") && !page.contains("quince"));
}
