//! Signing in, against a server of our own that plays OpenAI's part and OpenRouter's.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents};
use sha2::{Digest, Sha256};
use url::Url;

use crate::support::*;

const PLAN: &str = "openid chatgpt.tokens.use.direct";
const TOKENS: &str = "POST /api/accounts/oauth/token";

/// What the sign-in server knows, and how it is to behave.
#[derive(Default)]
struct Account {
    /// The parameters of the page that the browser has opened.
    page: HashMap<String, String>,
    /// Tokens are numbered, and only the newest refresh token works.
    issued: u32,
    seconds: u32,
    scope: &'static str,
    /// These go over the claims of the ID token.
    claims: Value,
    is_revoked: bool,
}

struct Site {
    world: World,
    account: Arc<Mutex<Account>>,
}

fn key() -> RsaKeyPair {
    RsaKeyPair::from_pkcs8(include_bytes!("../fixtures/signing-key.der")).unwrap()
}

fn id_token(claims: &Value) -> String {
    let signed = format!(
        "{}.{}",
        BASE64.encode(r#"{"alg":"RS256"}"#),
        BASE64.encode(claims.to_string())
    );
    let mut signature = vec![0; key().public().modulus_len()];
    key()
        .sign(
            &RSA_PKCS1_SHA256,
            &ring::rand::SystemRandom::new(),
            signed.as_bytes(),
            &mut signature,
        )
        .unwrap();
    signature[0] ^= u8::from(claims["forged"] == true);
    format!("{signed}.{}", BASE64.encode(signature))
}

fn answer(body: Value) -> Answer {
    raw(200, "", &body.to_string())
}

impl Account {
    fn accepts(&self, verifier: &str) -> bool {
        BASE64.encode(Sha256::digest(verifier)) == self.page["code_challenge"]
    }

    fn grant(&mut self, request: &Request, issuer: &str) -> Answer {
        let form: HashMap<_, _> = url::form_urlencoded::parse(request.text.as_bytes()).collect();
        let is_valid = match &*form["grant_type"] {
            "refresh_token" => {
                !self.is_revoked
                    && form["refresh_token"] == format!("refresh-token-{}", self.issued)
            }
            _ => {
                form["code"] == "c"
                    && self.accepts(&form["code_verifier"])
                    && form["redirect_uri"] == self.page["redirect_uri"]
            }
        };
        if !is_valid || form["client_id"] != "oaiapp_1" {
            return raw(400, "", r#"{"error":"invalid_grant"}"#);
        }
        self.issued += 1;
        let mut claims = json!({ "iss": issuer, "aud": ["oaiapp_1"], "nonce": self.page["nonce"], "exp": 9_999_999_999_u64, "email": "a@example.com" });
        claims
            .as_object_mut()
            .unwrap()
            .extend(self.claims.as_object().cloned().unwrap_or_default());
        answer(json!({
            "access_token": format!("access-token-{}", self.issued),
            "refresh_token": format!("refresh-token-{}", self.issued),
            "id_token": id_token(&claims),
            "expires_in": std::mem::replace(&mut self.seconds, 3600),
            "scope": self.scope,
        }))
    }
}

impl Site {
    fn new(limits: &str) -> Self {
        let world = World::new();
        let url = world.server.url.clone();
        let table = |name: &str| {
            format!("[providers.{name}]\nbase_url = \"{url}/v1\"\nsign_in_url = \"{url}\"\n")
        };
        std::fs::write(
            world.home.join("config.toml"),
            format!(
                "{}{}[limits]\nretries = 0\n{limits}",
                table("openai"),
                table("openrouter")
            ),
        )
        .unwrap();
        let account = Arc::new(Mutex::new(Account {
            seconds: 3600,
            scope: PLAN,
            ..Account::default()
        }));
        let shared = Arc::clone(&account);
        world.server.route(TOKENS, move |request| {
            shared.lock().unwrap().grant(request, &url)
        });
        let shared = Arc::clone(&account);
        world
            .server
            .route("POST /api/v1/auth/keys", move |request| {
                assert!(
                    shared
                        .lock()
                        .unwrap()
                        .accepts(request.body["code_verifier"].as_str().unwrap())
                );
                answer(json!({ "key": "sk-or-lasting-key" }))
            });
        world.server.route("GET /.well-known/jwks.json", |_| {
            let RsaPublicKeyComponents::<Vec<u8>> { n, e } = key().public().into();
            answer(
                json!({ "keys": [{ "kty": "RSA", "n": BASE64.encode(n), "e": BASE64.encode(e) }] }),
            )
        });
        world
            .server
            .route("POST /api/accounts/oauth/revoke", |_| answer(json!({})));
        world
            .server
            .route("POST /v1/responses", |_| responses_text("ALL-DONE"));
        Self { world, account }
    }

    /// Takes in the page, and returns the address that the browser would be sent back to.
    fn open(&self, page: &str, result: &str) -> String {
        let page: HashMap<String, String> = Url::parse(page)
            .unwrap()
            .query_pairs()
            .into_owned()
            .collect();
        let address = match page.get("redirect_uri") {
            Some(address) => format!(
                "{address}?{result}&client_id=oaiapp_1&state={}",
                page["state"]
            ),
            None => format!("{}?{result}", page["callback_url"]),
        };
        self.account.lock().unwrap().page = page;
        address
    }

    /// Runs `redraft login`, in which `user` is given the address that the sign-in ends at.
    fn login_by(&self, provider: &str, result: &str, user: impl FnOnce(&str, &mut Child)) -> Run {
        let mut child = self
            .world
            .command(&["login", provider])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut errors = BufReader::new(child.stderr.take().unwrap());
        let page = errors
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .find(|line| line.starts_with("http"))
            .unwrap();
        user(&self.open(&page, result), &mut child);
        let mut stderr = String::new();
        errors.read_to_string(&mut stderr).unwrap();
        Run {
            stderr,
            ..finish(child)
        }
    }

    fn login(&self, provider: &str) -> Run {
        self.login_by(provider, "code=c", |address, _| {
            assert_has(visit(address), "200 OK")
        })
    }

    fn count(&self, start: &str) -> usize {
        self.world
            .server
            .requests()
            .iter()
            .filter(|request| request.head.starts_with(start))
            .count()
    }

    fn last_request(&self) -> Request {
        self.world.server.requests().pop().unwrap()
    }
}

fn visit(address: &str) -> String {
    let (host, path) = address
        .trim_start_matches("http://")
        .split_once('/')
        .unwrap();
    let mut connection = std::net::TcpStream::connect(host).unwrap();
    write!(connection, "GET /{path} HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
    std::io::read_to_string(connection).unwrap()
}

#[test]
fn a_chatgpt_plan_is_signed_in_to_used_and_signed_out_of() {
    let site = Site::new("");
    let run = site.login_by("openai", "code=c", |address, _| {
        assert_has(visit(&address.replace("state=", "state=x")), "404");
        visit(address);
    });
    assert_has(run.ends_with(0).stderr, "Signed in as a@example.com");
    let first = site.account.lock().unwrap().page.clone();
    assert_eq!(
        (&*first["client_id"], &*first["agent_name_hint"]),
        ("dynamic_agent_client", "redraft")
    );

    let run = site.world.turn([]);
    assert_has(run.only("notice"), "because you are signed in to it");
    assert!(run.events("done")[0]["usage"]["cost_usd"].is_null());
    let Request { head, body, .. } = site.last_request();
    assert_has(head, "authorization: Bearer access-token-1");
    assert!(
        body["tools"].is_null() && body["max_output_tokens"].is_null() && body["store"] == false
    );
    assert_eq!(body["input"][0]["type"], "additional_tools");

    site.login("openai").ends_with(0);
    let second = site.account.lock().unwrap().page.clone();
    assert_eq!(
        (&*second["client_id"], &second["ext_agent_host_id"]),
        ("oaiapp_1", &first["ext_agent_host_id"])
    );

    site.world.redraft(&["logout", "openai"]).ends_with(0);
    assert_has(site.last_request().text, "token=refresh-token-2");
    assert_has(
        site.world.redraft(&["logout", "openai"]).stderr,
        "not signed in",
    );
    let stored: Vec<u8> = snapshot(&site.world.home)
        .into_values()
        .flat_map(|(_, bytes)| bytes)
        .collect();
    assert!(!String::from_utf8_lossy(&stored).contains("-token-"));
}

#[test]
fn over_ssh_the_last_address_is_pasted() {
    for provider in ["openai", "openrouter"] {
        let site = Site::new("");
        let run = site.login_by(provider, "code=c", |address, child| {
            writeln!(
                child.stdin.as_mut().unwrap(),
                "http://127.0.0.1:1/?code=c\r\n {address}\r"
            )
            .unwrap();
        });
        assert_has(run.ends_with(0).stderr, "paste all of it");
        site.world.turn([]);
        assert_has(
            site.last_request().head,
            if provider == "openai" {
                "Bearer access-token-1"
            } else {
                "Bearer sk-or-lasting-key"
            },
        );
    }
}

#[test]
fn a_sign_in_that_goes_wrong_says_how_and_stores_nothing() {
    for (result, scope, claims, expected) in [
        (
            "error=access_denied",
            PLAN,
            json!({}),
            "declined (access_denied)",
        ),
        ("code=stale", PLAN, json!({}), "refused: invalid_grant"),
        ("code=c", "openid", json!({}), "plan was not allowed"),
        ("code=c", PLAN, json!({ "forged": true }), "valid signature"),
        ("code=c", PLAN, json!({ "nonce": "n" }), "another sign-in"),
        ("code=c", PLAN, json!({ "aud": "other" }), "another sign-in"),
        ("code=c", PLAN, json!({ "exp": 1 }), "expired"),
    ] {
        let site = Site::new("");
        *site.account.lock().unwrap() = Account {
            scope,
            claims,
            ..Account::default()
        };
        let run = site.login_by("openai", result, |address, _| drop(visit(address)));
        assert_has(run.ends_with(1).stderr, expected);
        assert_has(
            site.world.redraft(&["logout", "openai"]).stderr,
            "not signed in",
        );
    }
    let site = Site::new("sign_in_seconds = 1");
    assert_has(
        site.login_by("openai", "", |_, _| {}).ends_with(1).stderr,
        "did not come back in 1 s",
    );
    assert_has(
        site.world
            .redraft(&["login", "anthropic"])
            .ends_with(2)
            .stderr,
        "offers no sign-in",
    );
}

#[test]
fn instances_that_race_renew_a_token_once() {
    let site = Site::new("");
    site.account.lock().unwrap().seconds = 1;
    site.login("openai").ends_with(0);
    let children: Vec<Child> = (0..6).map(|_| site.world.start(&["go"], [])).collect();
    for child in children {
        finish(child).ends_with(0);
    }
    assert_eq!(site.count(TOKENS), 2);
    assert_has(site.last_request().head, "Bearer access-token-2");
}

#[test]
fn a_refused_token_is_renewed_and_a_revoked_sign_in_or_a_spent_plan_says_what_to_do() {
    let site = Site::new("");
    site.login("openai").ends_with(0);
    site.world.server.route("POST /v1/responses", |request| {
        if request.head.contains("access-token-2") {
            responses_text("ok")
        } else {
            refusal(401, "", "expired")
        }
    });
    site.world.turn([]);

    site.world.server.route("POST /v1/responses", |_| {
        raw(
            429,
            "",
            r#"{"error":{"code":"subscription_sharing_usage_limit_exceeded"}}"#,
        )
    });
    assert_has(
        site.world.run(&["go"], []).only("error"),
        "chatgpt.com/settings/usage",
    );

    site.world
        .server
        .route("POST /v1/responses", |_| refusal(401, "", "no"));
    site.account.lock().unwrap().is_revoked = true;
    assert_has(
        site.world.run(&["go"], []).only("error"),
        "was revoked. Sign in again with /login or `redraft login openai`",
    );
}

#[cfg(unix)]
#[test]
fn tokens_are_private_hidden_out_of_the_tools_reach_and_sent_to_no_other_server() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new("");
    site.login("openai").ends_with(0);
    let world = &site.world;
    let keys = world.home.join("keys");
    let file = walk(&keys)
        .into_iter()
        .find(|path| path.extension().unwrap() == "sign-in")
        .unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);

    let other = Server::start();
    world.configure(&format!(
        "[providers.openai]\nbase_url = \"{}/v1\"\n[limits]\nretries = 0",
        other.url
    ));
    let print = || shell(&format!("cat {}", file.display()));
    let search = call(
        "search_files",
        json!({ "pattern": "refresh_token", "path": world.home, "glob": "*.sign-in" }),
    );
    let outputs = world
        .run(
            &["--mode", "full", "go"],
            [read(file.to_str().unwrap()), search, print()],
        )
        .outputs();
    assert_has(&outputs[0], "no tool may read");
    assert_has(&outputs[1], "No matches");
    assert!(
        outputs[2].contains("[secret:key:") && !outputs[2].contains("-token-"),
        "{}",
        outputs[2]
    );
    assert!(!world.turn([print()]).outputs()[0].contains("refresh_token"));

    world.run(&["--model", "openai/gpt-5.5", "go"], []);
    assert!(!other.requests()[0].head.contains("access-token"));
}

#[cfg(unix)]
#[test]
fn the_first_run_guide_and_login_sign_in_and_choose_a_model() {
    let mut site = Site::new("");
    let page = site.world.root.join("page");
    let browser = site.world.put_program(
        "../browser",
        &format!("echo \"$1\" > {0}.new; mv {0}.new {0}", page.display()),
    );
    site.world.environment.push(("BROWSER", browser.into()));
    let address = || {
        until("the browser", || page.exists());
        let address = site.open(std::fs::read_to_string(&page).unwrap().trim(), "code=c");
        std::fs::remove_file(&page).unwrap();
        address
    };
    site.world.server.route("GET /v1/models", |_| answer(json!({ "models": [{ "slug": "gpt-6.2-sol" }, { "slug": "inner", "visibility": "hide" }] })));
    // With a model configured, no local server is looked for.
    let mut terminal = site.world.terminal(
        &["--mode", "ask", "--model", "openai/gpt-5.5"],
        size(100, 30),
    );
    terminal.command("/setup", "Sign in to OpenRouter");
    terminal.press("with ChatGPT\r", "Waiting for the browser");
    visit(&address());
    terminal.see("Choose a model");
    assert!(!terminal.text().contains("inner"));
    terminal.press("\r", "openai/gpt-6.2-sol works");

    terminal.command("/login openrouter", "Waiting for the browser");
    let pasted = address();
    terminal.press("\r", "clipboard");
    terminal.see("Waiting for the browser");
    terminal.press(&format!("\x1b[200~{pasted}\x1b[201~\r"), "Choose a model");
    terminal.press(ESC, "Stopped");
    assert_eq!(site.count("POST /api/v1/auth/keys"), 1);
}
