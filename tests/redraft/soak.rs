//! Many turns in one process. With `--nocapture`, a thorough run also prints its memory.

use crate::support::*;

#[test]
fn descriptors_and_children_stay_flat_over_many_turns() {
    let (world, turns) = (World::new(), if is_thorough() { 2000 } else { 40 });
    world.configure("context_window = 20000");
    world.put("f", "turn 0\n");
    let mut terminal = world.terminal(&["--mode", "full"], size(120, 30));
    let process = std::path::PathBuf::from(format!("/proc/{}", terminal.id()));
    let entries = |folder: &str| std::fs::read_dir(process.join(folder)).unwrap().flatten();
    let mut at_first = None;
    for turn in 1..=turns {
        let (old, new, done) = (
            format!("turn {}", turn - 1),
            format!("turn {turn}"),
            format!("Done with {turn}."),
        );
        world
            .server
            .script([read("f"), edit("f", &old, &new), shell("cat f"), say(&done)]);
        terminal.command("go", &done);
        world.server.forget_requests();
        if turn % (turns / 10) == 0 {
            terminal.wait_until_idle();
            let most = *at_first.get_or_insert_with(|| entries("fd").count());
            until("descriptors to be closed", || entries("fd").count() <= most);
            let children: String = entries("task")
                .flat_map(|task| std::fs::read_to_string(task.path().join("children")))
                .collect();
            assert_eq!(
                children.split_whitespace().count(),
                1,
                "only the watchdog stays"
            );
            let status = std::fs::read_to_string(process.join("status")).unwrap();
            let figures: Vec<_> = status
                .lines()
                .filter(|line| line.starts_with("RssAnon") || line.starts_with("Threads"))
                .collect();
            println!("turn {turn}: {most} descriptors, {}", figures.join(", "));
        }
    }
    assert_eq!(world.text("f"), format!("turn {turns}\n"));
}
