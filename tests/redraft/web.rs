//! Fetching pages, from servers of our own.

use crate::support::*;

fn fetch(url: &str) -> Answer {
    call("fetch_url", json!({ "url": url }))
}

#[test]
fn a_page_comes_as_readable_text_within_its_limits() {
    let (world, site) = (World::new(), Server::start());
    site.script([
        raw(
            200,
            "Content-Type: text/html\r\n",
            "<style>p{}</style><h1>Title</h1><script>x()</script><p>a &amp; b</p>",
        ),
        raw(200, "", &"x".repeat(6_000_000)),
        raw(404, "", "gone"),
        raw(
            200,
            "Content-Type: application/zip;charset=UTF-8\r\n",
            "PK\0\0",
        ),
    ]);
    let answers = ["/a", "/b", "/c", "/d"]
        .map(|path| fetch(&format!("{}{path}", site.url)))
        .into_iter()
        .chain([fetch("file:///etc/hosts")]);
    let outputs = world.run(&["--mode", "full", "go"], answers).outputs();
    assert_eq!(outputs[0], "# Title\n\na & b\n");
    outputs[1..]
        .iter()
        .zip(["limit of 5 MB", "404", "application/zip", "https://"])
        .for_each(|(output, part)| assert_has(output, part));
}

#[test]
fn a_page_that_stalls_is_given_up() {
    let (world, site, gate) = (World::new(), Server::start(), Gate::default());
    world.configure("[limits]\nfetch_seconds = 1");
    site.script([raw(200, "", "slow").held_after(1, &gate)]);
    assert_has(
        &world
            .run(&["--mode", "full", "go"], [fetch(&site.url)])
            .outputs()[0],
        "more than 1 s",
    );
}

#[cfg(unix)]
#[test]
fn each_new_site_asks_after_a_redirect_too() {
    let (world, first, second) = (World::new(), Server::start(), Server::start());
    first.script([
        raw(302, "Location: /same-site\r\n", ""),
        raw(302, &format!("Location: {}/x\r\n", second.url), ""),
        raw(200, "", "plain"),
    ]);
    let mut terminal = world.asking([fetch(&first.url), fetch(&first.url)]);
    terminal.wait_until_armed();
    assert!(first.requests().is_empty());
    terminal.send("y");
    terminal.see("a redirect leads to this new site");
    terminal.answer("n");
    terminal.see("ALL-DONE");
    assert!(second.requests().is_empty() && world.server.told("tool")[1] == "plain");
}
