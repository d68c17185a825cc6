//! Every value here is made up. Tokens are put together from parts, so that no scanner takes this file
//! for a leak.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

use super::*;

const RANDOM: &str = "tQ4vLx8Rk2Zp7WmN5cHy3BdJ";
const KEY_LINES: [&str; 3] = [
    "Zk3Rw9Lq0Xv7Tn2Hb5Ys8Mc1Pd4Gj6Ae/Ui+Ok3Wr9Ql0Vx7Nt2Bh5Sy8Cm1Dp4J",
    "p7Fh2Kd9Sx4Qa1Mz6Lw3Rc8Tv5Yb0Ng+Je/Hu7Fo2Ki9Sd4Qx1Ma6Lz3Rw8Tc5Yv",
    "Qm9x2A==",
];

fn knowing(dotenv: &str) -> Secrets {
    let secrets = Secrets::new(|| "salt".into());
    secrets.learn(in_file(dotenv, Origin::PlaceForSecrets, ".env"));
    secrets
}

fn masked(secrets: &Secrets, text: &str) -> String {
    let mut text = text.to_owned();
    secrets.mask(&mut text);
    text
}

/// The masked text, with a star for each mask.
fn starred(secrets: &Secrets, text: &str) -> String {
    let mut text = masked(secrets, text);
    for (range, _) in Vec::from_iter(Mask::all_in(&text)).into_iter().rev() {
        text.replace_range(range, "*");
    }
    text
}

#[test]
fn a_setting_is_a_secret_by_its_name_or_its_shape() {
    for (line, expected) in [
        ("API_TOKEN=@", "API_TOKEN=*"),
        ("export DB_PASSWORD='blue moon 7'", "export DB_PASSWORD='*'"),
        (
            "DB_PASS = \"a\\\"b-quince\" # note",
            "DB_PASS = \"*\" # note",
        ),
        (
            "SMTP_PASS=quince7 # of the relay",
            "SMTP_PASS=* # of the relay",
        ),
        ("# OLD_SECRET=quince-tree", "# OLD_SECRET=*"),
        (
            "SIGNING_KEY=\"first-quince\nsecond-quince\"",
            "SIGNING_KEY=\"*\n*\"",
        ),
        ("STRIPE=@", "STRIPE=*"),
        (
            "DB=postgres://app:quince@db/app",
            "DB=postgres://app:*@db/app",
        ),
        (
            "HOOK=https://chat.test/services/T01/@",
            "HOOK=https://chat.test/services/T01/*",
        ),
        (
            "DB=Server=db;User Id=sa;Password=Quince!7;",
            "DB=Server=db;User Id=sa;Password=*;",
        ),
        (
            "DSN=\"host=db password=quince user=app\"",
            "DSN=\"host=db password=* user=app\"",
        ),
        (
            "DSN=app:quince7@tcp(db:3306)/shop",
            "DSN=app:*@tcp(db:3306)/shop",
        ),
        (
            "DB=jdbc:sqlserver://db:1433;password=quince7",
            "DB=jdbc:sqlserver://db:1433;password=*",
        ),
        (
            "DB=postgres://app:qui/nce7@db/app",
            "DB=postgres://app:*@db/app",
        ),
        (
            "OPTS=-Xmx1g -Ddb.password=quince7",
            "OPTS=-Xmx1g -Ddb.password=*",
        ),
        ("ADMIN_PASSWORD=482913", "ADMIN_PASSWORD=*"),
        ("SMTP_PASSWORD=$ummer2024", "SMTP_PASSWORD=*"),
        ("DB_PASS='x7${Kp2!v'", "DB_PASS='*'"),
        ("DB_PASSWORD_READONLY=Quince4Tree", "DB_PASSWORD_READONLY=*"),
        ("MAPS=pk.Hq7Lm3Xv6Kp5Rt1W.Jr4Tn8Wq2", "MAPS=*"),
        (
            "db = { password = \"quince7\" }",
            "db = { password = \"*\" }",
        ),
        ("keys:\n  - 4e1243bd22c66e76c2ba9eddc1f9", "keys:\n  - *"),
        ("API_KEY_BACKUP=Quince4Tree", "API_KEY_BACKUP=*"),
        ("password: |\n  Quince4Tree", "password: |\n  *"),
        (
            "\"//r.test/:_authToken\" \"quince-of-yarn\"",
            "\"//r.test/:_authToken\" \"*\"",
        ),
        ("db:5432:*:app:quince", "db:5432:*:app:*"),
        (
            "BUNDLE_GEMS__SHOP__TEST: \"me:quince\"",
            "BUNDLE_GEMS__SHOP__TEST: \"me:*\"",
        ),
        (
            "extraHeader = PRIVATE-TOKEN: quince-77",
            "extraHeader = PRIVATE-TOKEN: *",
        ),
        ("  password: quince7", "  password: *"),
        ("//r.test/:_authToken=quince7", "//r.test/:_authToken=*"),
        (
            "machine a.test login me password quince7",
            "machine a.test login me password *",
        ),
        ("<password>quince7</password>", "<password>*</password>"),
        (
            "{\"auth\":{\"token\":\"quince7\"}}",
            "{\"auth\":{\"token\":\"*\"}}",
        ),
    ] {
        let line = line
            .replace("=@", &format!("={RANDOM}"))
            .replace("/@", &format!("/{RANDOM}"));
        assert_eq!(starred(&knowing(&line), &line), expected);
    }
}

#[test]
fn an_ordinary_setting_is_no_secret() {
    let dotenv = format!(
        "PORT=3000\nMAX_TOKENS=4096\nUSE_AUTH=true\nAUTH_PROVIDER=google\nAPI_KEY=\nDB_PASSWORD=${{OTHER}}\n\
         TLS_KEY=./certs/tls.key\nBUILD_ID={RANDOM}\nAPI_URL=https://api.test/v1?page=2\nSECRET=<fill in>\n\
         # Ask for the key: someone has it\nSORT_KEY=createdAt\nCDN=d1a2b3c4d5e6f7g8h9.cdn.test\n\
         PACKAGE=https://npm.test:8443/@shop/cart\nIMAGE=shop:1.2@sha256:ab\n"
    );
    assert_eq!(knowing(&dotenv).list(), []);
}

#[test]
fn a_known_value_is_masked_however_it_is_printed() {
    let secrets = knowing(&format!(
        "A_TOKEN=sk-shop-api03-{RANDOM}\nB_PASSWORD='blue/moon & 7'\nC_PASS=long-walk-by-the-river\nD_PASS=Grüße4"
    ));
    for (text, expected) in [
        (format!("got sk-shop-api03-{RANDOM}."), "got *."),
        (format!("{}…", span(RANDOM, ..10)), "*…"),
        (
            format!("{}\n{}", span(RANDOM, ..12), span(RANDOM, 12..)),
            "*\n*",
        ),
        ("?p=blue%2Fmoon%20%26%207".into(), "?p=*"),
        ("p=blue%2Fmoon+%26+7".into(), "p=*"),
        (
            "starts with sk-shop-api03-".into(),
            "starts with sk-shop-api03-",
        ),
        ("long-walk-by-the-riv".into(), "*"),
        ("\"Gr\\u00fc\\u00dfe4\"".into(), "\"*\""),
        ("a blue/moon".into(), "a blue/moon"),
    ] {
        assert_eq!(starred(&secrets, &text), expected);
    }
    for before in ["", "u", "u:"] {
        for value in [RANDOM, "blue/moon & 7"] {
            let encoded = STANDARD.encode(format!("{before}{value}"));
            let left = starred(&secrets, &encoded);
            assert!(left.len() <= 8, "{left}");
        }
    }
}

#[test]
fn a_token_is_masked_by_its_shape_alone() {
    let secrets = knowing("");
    for (text, expected) in [
        ("ghp_@", "*"),
        ("\"a\\nsk-proj-@\"", "\"a\\n*\""),
        ("Authorization: Bearer @", "Authorization: Bearer *"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@.", "*."),
        ("https://me:@\0git.test/a", "https://me:*\0git.test/a"),
        ("https://@\0git.test/a", "https://*\0git.test/a"),
        (
            "(https://a.test/mcp?apiKey=@)",
            "(https://a.test/mcp?apiKey=*)",
        ),
        ("aws_secret_access_key = @", "aws_secret_access_key = *"),
        ("\"client_secret\": \"@\"", "\"client_secret\": \"*\""),
        ("NEW_TOKEN = '@'", "NEW_TOKEN = '*'"),
        ("SECRET_KEY = 'a#(@&'", "SECRET_KEY = '*'"),
        ("  DB_PASSWORD: Quince!Tree4", "  DB_PASSWORD: *"),
        (
            "SECRET_KEY = 'django-k3!v#x1$q7^r2&n9*w4(y6)'",
            "SECRET_KEY = '*'",
        ),
        ("api/.env:DB_PASSWORD=Quince4Tree", "api/.env:DB_PASSWORD=*"),
    ] {
        let text = text.replace('@', RANDOM).replace('\0', "@");
        assert_eq!(starred(&secrets, &text), expected.replace('\0', "@"));
    }
    assert_eq!(
        starred(&secrets, &["AKIA", "QWRTZPLKMNBVCXSD"].concat()),
        "*"
    );
}

#[test]
fn ordinary_code_is_left_as_it_is() {
    let secrets = knowing("DB_PASSWORD=quince");
    for code in [
        "API_KEY = os.environ['API_KEY']",
        "let password = read_password_from_keyring2(user);",
        "const token = lexer.nextToken();",
        "postgres://user:password@localhost:5432/db",
        "https://${USER}:${TOKEN}@host",
        "class=\"sk-circle-bounce-delay-1\" task-a1b2c3d4e5f6a7b8c9",
        "npm_config_fetch_retry_mintimeout hf_hub_download_with_retries",
        "key: \"9f86d081884c7d659a2feaa0c55ad015\"",
        "commit 4e1243bd22c66e76c2ba9eddc1f91394e57f9f83",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parse_the_private_key_in(pem) }",
        "quinces",
        "API_KEY = config.s3_keyring",
        "postgres://test:test123@localhost/test DB_PASSWORD=testpass1",
        "def sign(private_key: MLDSA44Ed25519PrivateKey):",
        "<protocol>://[<user>[:<password>]@]<host>",
    ] {
        assert_eq!(masked(&secrets, code), code);
    }
}

#[test]
fn a_private_key_is_masked_line_by_line_even_if_it_is_cut() {
    let secrets = knowing("");
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let [first, second, last] = KEY_LINES;
    for lines in [
        vec![&begin, first, second, last, &end],
        vec![&begin, first],
        vec![second, last, &end],
    ] {
        for separator in ["\n", "\r\n", "\\n", "\nkeys/a.pem-12-", "\n    "] {
            let text = lines.join(separator);
            let expected = KEY_LINES
                .iter()
                .fold(text.clone(), |text, line| text.replace(line, "*"));
            assert_eq!(starred(&secrets, &text), expected);
        }
    }
}

#[test]
fn a_hidden_line_is_masked_behind_what_programs_put_first() {
    let secrets = knowing("");
    let mut lines = HiddenLines::default();
    lines.add_lines_of("  ada,91000\r\nimport os\nend\n");
    lines.remove_lines_of("import os\n");
    secrets.set_hidden_lines(lines);
    for (text, expected) in [
        ("ada,91000\r\n", "*\r\n"),
        ("+  ada,91000", "+  *"),
        ("HEAD:pay.csv:3:ada,91000", "HEAD:pay.csv:3:*"),
        (
            "^4e12 (Ada 2026-01-01 3) ada,91000",
            "^4e12 (Ada 2026-01-01 3) *",
        ),
        ("canada,91000", "canada,91000"),
        ("import os\nend", "import os\nend"),
    ] {
        assert_eq!(starred(&secrets, text), expected);
    }
}

#[test]
fn a_mask_gets_its_value_back_only_in_the_file_that_has_it() {
    let file = format!("TOKEN={RANDOM}\n# TOKEN=older-quince\n");
    let secrets = knowing(&file);
    let shown = masked(&secrets, &file);
    let swapped = Vec::from_iter(shown.lines().rev()).join("\n");
    let expected = format!("# TOKEN=older-quince\nTOKEN={RANDOM}");
    assert_eq!(
        secrets.unmask(&swapped, &file, "a.py".as_ref()).unwrap(),
        expected
    );
    assert!(
        secrets
            .unmask(&shown, "another file", "a.py".as_ref())
            .is_err()
    );
    assert_eq!(
        secrets.unmask(&shown, &shown, "a.py".as_ref()).unwrap(),
        shown
    );
    assert_eq!(secrets.dropped(&file, &expected), None);
    assert_eq!(secrets.dropped(&file, RANDOM).unwrap(), "TOKEN");
}

#[test]
fn a_release_is_of_one_value() {
    let file = "TOKEN=first-quince\nTOKEN=second-quince";
    let secrets = knowing(file);
    secrets.set_released([&secrets.list()[0].0].into_iter());
    assert_eq!(starred(&secrets, file), "TOKEN=first-quince\nTOKEN=*");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn masking_can_be_repeated_and_taken_back(parts in prop::collection::vec(0..14_usize, 0..30)) {
        let pieces = [
            RANDOM, span(RANDOM, 3..14), "grüne-quitte", "ghp_", "://", "me:", "@", "\n", "é", "TOKEN=",
            "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", KEY_LINES[0], " ",
        ];
        let text: String = parts.into_iter().map(|index| pieces[index]).collect();
        let secrets = knowing(&format!("A_TOKEN={RANDOM}\nB_PASSWORD=grüne-quitte"));
        let once = masked(&secrets, &text);
        prop_assert!(!once.contains(span(RANDOM, 4..12)));
        prop_assert_eq!(secrets.unmask(&once, &text, "a.py".as_ref()).unwrap(), &*text);
        let twice = masked(&secrets, &once);
        prop_assert!(Mask::all_in(&once).all(|(range, _)| twice.contains(span(&once, range))), "{once}\n{twice}");
    }
}
