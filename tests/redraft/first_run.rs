//! Keys, addresses, and starting with no model configured. Every preset that could be asked points
//! at our server.

use std::fs;

use crate::support::*;

/// The local presets lead to a closed port, except `served`.
pub fn unconfigured(served: &str) -> World {
    let world = World::new();
    let closed = format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    );
    let preset = |name| {
        format!(
            "[providers.{name}]\r\nbase_url = \"{}\"\r\n",
            if name == served {
                &world.server.url
            } else {
                &closed
            }
        )
    };
    fs::write(
        world.home.join("config.toml"),
        format!(
            "# mine\r\n{}",
            ["ollama", "llamacpp", "lmstudio", "vllm", "groq"]
                .map(preset)
                .concat()
        ),
    )
    .unwrap();
    world
}

#[test]
fn a_key_variable_or_a_local_server_is_found_and_named() {
    let mut world = unconfigured("groq");
    world.environment.push(("GROQ_API_KEY", "k".into()));
    assert_has(
        world.turn([]).only("notice"),
        "groq/openai/gpt-oss-120b, because GROQ_API_KEY is set",
    );
    assert_has(
        unconfigured("vllm").turn([]).only("notice"),
        "Using vllm/scripted, because a server answers",
    );
    assert_has(
        unconfigured("").run(&["go"], []).ends_with(2).only("error"),
        "no model is set up",
    );
}

#[cfg(unix)]
#[test]
fn the_guide_tries_a_model_before_it_saves_it_and_keeps_the_key_apart() {
    let world = unconfigured("");
    let before = fs::read_to_string(world.home.join("config.toml")).unwrap();
    world.server.require_key("sk-walnut-12345");
    let mut terminal = world.terminal(&["first prompt"], size(120, 40));
    for key in ["wrong", "sk-walnut-12345"] {
        for (shown, typed) in [
            ("choose a provider", "other"),
            ("base URL", &world.server.url),
            ("The key for", key),
        ] {
            terminal.see(shown);
            assert_eq!(
                fs::read_to_string(world.home.join("config.toml")).unwrap(),
                before
            );
            terminal.send(&format!("{typed}\r"));
        }
    }
    terminal.see("› scripted");
    terminal.press("\r", "› ask");
    terminal.press("\r", "ALL-DONE");
    terminal.see("ask ·");
    let after = fs::read_to_string(world.home.join("config.toml")).unwrap();
    assert!(
        after.contains(&before)
            && after.contains("model = \"other/scripted\"\r\n")
            && !(after + &terminal.output()).contains("walnut")
    );
    assert!(world.turn([]).events("notice").is_empty());
}

#[cfg(unix)]
#[test]
fn the_guide_offers_the_demo() {
    let world = unconfigured("");
    let mut terminal = world.terminal(&[], size(120, 40));
    terminal.see("› demo");
    terminal.send("\r");
    terminal.see("scripted, and the project is a scratch folder");
    terminal.see("sh test.sh");
}

#[cfg(unix)]
#[test]
fn a_key_comes_from_a_command_or_a_private_file_and_is_never_stored() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    world.server.require_key("sk-walnut-12345");
    let file = world.put("key", "\u{feff}sk-walnut-12345\r\n");
    world.configure(&format!(
        "api_key_file = {file:?}\nheaders = {{ X-Team = \"blue\" }}"
    ));
    assert_has(
        world.run(&["go"], []).ends_with(1).only("error"),
        "chmod 600",
    );
    fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    assert!(world.turn([read("key")]).outputs()[0].starts_with("[secret:key:"));
    assert_has(&world.server.requests()[0].head, "x-team: blue");
    world.configure(
        "api_key_command = [\"sh\", \"-c\", \"echo sk-walnut-1234$((2+3)); echo note\"]",
    );
    world.run(&["is sk-walnut-12345 mine?"], []).ends_with(0);
    assert!(walk(&world.home).iter().all(|path| {
        !fs::read_to_string(path)
            .unwrap_or_default()
            .contains("walnut-12345")
    }));
}

#[test]
fn a_base_url_works_however_much_of_it_is_given() {
    let world = World::new();
    for (given, answers, used) in [
        ("", 0, "/v1"),
        ("/v1/", 0, "/v1"),
        ("/v1/chat/completions", 0, "/v1"),
        ("", 1, ""),
        ("/api", 1, "/api/v1"),
    ] {
        world.configure(&format!(
            "[providers.p]\nbase_url = \"{}{given}\"",
            world.server.url
        ));
        world
            .run(
                &["--model", "p/m", "go"],
                (0..answers).map(|_| raw(404, "", "")),
            )
            .ends_with(0);
        assert_has(
            world.server.requests().pop().unwrap().head,
            &format!("POST {used}/chat/completions "),
        );
    }
}

#[test]
fn a_refusal_at_the_second_url_does_not_settle_on_it() {
    let world = World::new();
    world.configure(&format!(
        "[providers.p]\nbase_url = \"{}\"",
        world.server.url
    ));
    let busy = refusal(503, "retry-after: 0\r\n", "busy");
    world
        .run(&["--model", "p/m", "go"], [raw(404, "", ""), busy])
        .ends_with(0);
    assert_has(
        &world.server.requests()[2].head,
        "POST /v1/chat/completions ",
    );
}

#[test]
fn a_second_key_variable_is_used_when_the_first_is_not_set() {
    let mut world = World::new();
    world.configure("api_key_env = \"FIRST_KEY\"\nother_api_key_env = \"SECOND_KEY\"");
    world.environment.push(("SECOND_KEY", "second-key".into()));
    world.turn([]);
    assert_has(&world.server.requests()[0].head, "Bearer second-key");
}

#[test]
fn a_configured_proxy_is_used() {
    let world = World::new();
    world.configure(&format!(
        "[providers.p]\nbase_url = \"http://model.invalid/v1\"\nproxy = \"{}\"",
        world.server.url
    ));
    world.run(&["--model", "p/m", "go"], []).ends_with(0);
    assert_has(
        &world.server.requests()[0].head,
        "POST http://model.invalid/v1/chat/completions ",
    );
}

#[test]
fn a_fallback_with_no_price_is_not_asked_under_a_cap_on_cost() {
    let world = World::new();
    world.configure(
        "[limits]\nretries = 0\n[models.'test/scripted']\nprice = { input = 1, output = 1 }",
    );
    let path = world.home.join("config.toml");
    let config = fs::read_to_string(&path).unwrap();
    world.put(path, format!("fallback_model = 'test/second'\n{config}"));
    let run = world.run(&["--max-cost", "1", "go"], [refusal(503, "", "busy")]);
    assert_has(run.only("error"), "test/second has none");
    assert_eq!(world.server.requests().len(), 1);
}

#[test]
fn a_fallback_takes_over_when_retries_run_out() {
    let world = World::new();
    world.configure("[limits]\nretries = 0");
    let path = world.home.join("config.toml");
    fs::write(
        &path,
        format!(
            "fallback_model = \"test/second\"\n{}",
            fs::read_to_string(&path).unwrap()
        ),
    )
    .unwrap();
    assert_has(
        world
            .turn([refusal(503, "", "busy"), read("a")])
            .only("notice"),
        "test/second takes over",
    );
    assert_eq!(
        world
            .server
            .requests()
            .iter()
            .map(|request| request.body["model"].clone())
            .collect::<Vec<_>>(),
        ["scripted", "second", "second"]
    );
}

#[test]
fn models_are_listed_with_no_invented_price_and_doctor_says_what_to_mend() {
    let world = World::new();
    let models: Vec<Value> =
        serde_json::from_str(&world.redraft(&["models", "--json"]).stdout).unwrap();
    assert!(
        models[0]["name"] == "test/scripted"
            && models[0]["served"] == true
            && models[0]["price"].is_null()
    );
    assert!(
        models
            .iter()
            .any(|model| model["served"] == false && model["price"]["input"].is_number())
    );
    assert_has(
        world.redraft(&["doctor"]).ends_with(0).stdout,
        "✓ provider  test/scripted",
    );
    world.server.require_key("other");
    assert_has(
        world.redraft(&["doctor"]).ends_with(1).stdout,
        "api_key_env",
    );
}

#[cfg(unix)]
#[test]
fn setting_up_after_the_demo_saves_for_good_and_returns_to_the_project() {
    let world = unconfigured("");
    let mut terminal = world.terminal(&[], size(120, 40));
    terminal.see("› demo");
    terminal.press("\r", "retry.sh");
    terminal.press(ESC, "Stopped.");
    terminal.command("/setup", "choose a provider");
    terminal.press("other\r", "base URL");
    terminal.press(&format!("{}\r", world.server.url), "› scripted");
    terminal.press("\r", "is saved in");
    assert_has(
        fs::read_to_string(world.home.join("config.toml")).unwrap(),
        "other/scripted",
    );

    terminal.see("› ask");
    terminal.send("stage\r");
    terminal.see_no("Choose how to work");
    terminal.see("stage ·");
    assert_has(
        fs::read_to_string(world.home.join("config.toml")).unwrap(),
        "mode = \"stage\"",
    );

    world.server.script([write("mine", "x")]);
    terminal.command("go", "Staged");
    terminal.answer("y");
    terminal.see("Applied 1 file");
    assert_eq!(world.entries(), ["mine"]);
}

#[test]
fn a_socks_proxy_is_used_and_looks_up_the_name() {
    use std::io::{Read, Write};

    let mut world = World::new();
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5h://{}", proxy.local_addr().unwrap());
    world.environment.push(("ALL_PROXY", address.into()));
    world.configure("[providers.far]\nbase_url = 'http://llm.invalid/v1'");
    let model = world.server.url.replace("http://", "");
    let relay = std::thread::spawn(move || {
        let (mut near, _) = proxy.accept().unwrap();
        let mut asked = [0; 300];
        for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            assert!(near.read(&mut asked).unwrap() > 0);
            near.write_all(answer).unwrap();
        }
        let mut far = std::net::TcpStream::connect(model).unwrap();
        let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut far, &mut near).unwrap();
        String::from_utf8_lossy(&asked).into_owned()
    });
    world.run(&["--model", "far/m", "go"], []).ends_with(0);
    assert_has(relay.join().unwrap(), "llm.invalid");
}

#[cfg(unix)]
#[test]
fn switching_to_a_model_that_is_not_listed_says_so() {
    let world = World::new();
    let mut terminal = world.terminal(&[], size(160, 30));
    terminal.wait_until_idle();
    terminal.command("/model test/second", "now uses test/second");
    terminal.wait_until_idle();
    terminal.command(
        "/model test/secnod",
        "does not list secnod; if requests fail, try test/second",
    );
    assert_eq!(terminal.text().matches("does not list").count(), 1);
}
