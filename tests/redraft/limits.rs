//! Each limit, just below and far above, with the process capped in memory and in processor time.
//! Only a thorough run has the defaults for sizes and times. A quick one has a hundredth of them.

use std::process::Command;
use std::time::Duration;

use crate::support::*;

fn scaled(default: usize) -> usize {
    if is_thorough() {
        default
    } else {
        default / 100
    }
}

fn file_bytes() -> usize {
    scaled(32_000_000)
}

fn world() -> World {
    let (world, [silence, command]) = (World::new(), [300, 120].map(scaled));
    let limits = format!(
        "file_bytes = {}\nsilence_seconds = {silence}\ncommand_seconds = {command}",
        file_bytes()
    );
    world.configure(&format!(
        "[limits]\nretries = 0\n{}",
        if is_thorough() { "" } else { &limits }
    ));
    world
}

/// Passing either cap kills it.
fn capped(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    let kilobytes = 100_000 + 16 * file_bytes() / 1000;
    let script = format!(
        "ulimit -d {kilobytes} && ulimit -t 60 && exec \"$0\" run --json --mode full go </dev/null"
    );
    world.server.script(answers);
    let mut command = Command::new("sh");
    command
        .args(["-c", &script, BINARY])
        .current_dir(&world.project)
        .env_clear()
        .envs(world.environment.clone());
    command.output().unwrap().into()
}

fn text(bytes: usize) -> String {
    let line = format!("{}\n", "x".repeat(9_999));
    line.repeat(bytes / line.len())
}

#[test]
fn a_file_that_is_written_or_edited() {
    let (world, below) = (world(), text(file_bytes() / 100 * 99) + "end\n");
    let run = capped(&world, [write("f", &below), edit("f", "end", "END")]).ends_with(0);
    assert!(
        run.statuses() == ["ok", "ok"] && world.text("f") == below.replace("end", "END"),
        "{:?}",
        run.outputs()
    );
    std::fs::File::create(world.project.join("huge"))
        .unwrap()
        .set_len(1000 * file_bytes() as u64)
        .unwrap();
    let swell = json!({
        "path": "f",
        "edits": [{ "old_text": "x", "new_text": "y".repeat(1000), "replace_all": true }],
    });
    let run = capped(
        &world,
        [
            read("huge"),
            edit("huge", "a", "b"),
            call("edit_file", swell),
        ],
    )
    .ends_with(0);
    assert_eq!(run.statuses(), ["failed"; 3]);
    run.outputs()
        .iter()
        .for_each(|output| assert_has(output, "limits.file_bytes"));
}

#[test]
fn the_arguments_of_a_call() {
    let (world, mut endless) = (world(), write("f", &"x".repeat(100)).cut_after(6));
    let piece = json!({
        "tool_calls": [{ "index": 0, "function": { "arguments": "x".repeat(file_bytes() / 100) } }],
    });
    endless.events.extend(vec![event(piece, None); 1000]);
    assert_has(
        &capped(&world, [endless]).ends_with(0).outputs()[0],
        "limits.file_bytes",
    );
    assert!(world.entries().is_empty());
}

#[test]
fn one_event_of_a_stream() {
    let (world, below) = (world(), text(file_bytes() / 100 * 99));
    let arguments = json!({ "path": "f", "content": below }).to_string();
    let function = json!({ "name": "write_to_file", "arguments": arguments });
    let delta = json!({ "tool_calls": [{ "index": 0, "id": "c", "function": function }] });
    let whole_call = json!({ "choices": [{ "delta": delta, "finish_reason": "tool_calls" }] });
    capped(&world, [events(&[whole_call])]).ends_with(0);
    assert!(world.text("f") == below);
    assert_has(
        capped(&world, [say(&"x".repeat(file_bytes() * 10))])
            .ends_with(1)
            .only("error"),
        "limits.file_bytes",
    );
}

#[test]
fn the_text_of_an_answer() {
    let (world, below) = (world(), "x".repeat(scaled(8_000_000) / 100 * 99));
    let run = capped(&world, [say(&below)]).ends_with(0);
    assert!(run.field("text", "text") == [below]);
}

#[test]
fn one_result() {
    let world = world();
    world.put("below", "x\n".repeat(24_500));
    world.put("above", "x\n".repeat(file_bytes() / 3));
    let flood = format!("yes | head -c {}", scaled(5_000_000_000));
    let outputs = capped(
        &world,
        [
            read("below"),
            shell("head -7500 below"),
            read("above"),
            shell(&flood),
        ],
    )
    .ends_with(0)
    .outputs();
    assert_eq!(outputs[0].trim_end(), world.text("below").trim_end());
    assert_eq!(outputs[1].lines().count(), 7500);
    assert!(outputs.iter().all(|output| output.len() <= 50_000));
    assert!(
        outputs[2].contains("Go on with offset=") && outputs[3].contains("The middle is left out")
    );
}

#[test]
fn the_requests_of_a_turn_and_the_same_call_again() {
    let (world, reads) = (world(), |count| {
        (0..count).map(|n: usize| read(&n.to_string()))
    });
    assert_eq!(
        capped(&world, reads(199)).ends_with(0).statuses().len(),
        199
    );
    let run = capped(&world, reads(2000)).ends_with(1);
    assert!(run.statuses().len() == 200 && run.only("error").contains("limits.requests_per_turn"));
    capped(&world, [read("a"), read("a")]).ends_with(0);
    assert_eq!(
        capped(&world, (0..2000).map(|_| read("a")))
            .ends_with(1)
            .statuses()
            .len(),
        3
    );
}

#[test]
fn silence_from_a_provider() {
    let (world, late) = (world(), |seconds| {
        say("late").after(move || std::thread::sleep(Duration::from_secs(seconds)))
    });
    capped(&world, [late(if is_thorough() { 295 } else { 0 })]).ends_with(0);
    assert_has(
        capped(&world, [late(30_000)]).ends_with(1).only("error"),
        "limits.silence_seconds",
    );
}

#[test]
fn a_foreground_command() {
    let below = format!("sleep {}", if is_thorough() { 117 } else { 0 });
    let run = capped(&world(), [shell(&below), shell("sleep 12000")]).ends_with(0);
    assert_eq!(run.statuses(), ["ok", "failed"]);
    assert_has(&run.outputs()[1], "limits.command_seconds");
}
