//! Checks. The project is a shop in `sh`, whose `make test` prints TAP.

mod attempts;
mod consent;
#[cfg(debug_assertions)]
mod faults;
mod findings;
mod found;
mod isolation;
mod review;
mod rounds;
mod verdicts;

use crate::support::*;

const PRICE: &str = "total() { echo $(($1 * 2)); }\n\n\n\n\n\n\n\npostage() { echo 5; }\n";
const RUNNER: &str = r#". ./price.sh
assert() { n=$((n + 1)); [ "$2" = "$3" ] || { printf 'not '; status=1; }; echo "ok $n - $1"; }
for file in tests/*.sh; do . ./$file; done
echo "1..$n"; exit $status
"#;
const TOTAL: &str = "assert total $(total 2) 4\n";
/// This test fails until `mend` has been.
const FREE: &str = "assert free $(postage 10) 0\n";

fn stock(world: World) -> World {
    world.put("Makefile", "test:\n\t@sh run-tests.sh\n");
    world.put("run-tests.sh", RUNNER);
    world.put("price.sh", PRICE);
    world.put("tests/price.sh", TOTAL);
    world.sh("git add .; git commit -qm shop");
    world.server.forget_requests();
    world
}

fn shop(more: &str) -> Option<World> {
    super::project_for_commands("auto", more).map(stock)
}

fn each_shop() -> impl Iterator<Item = World> {
    super::each_view().map(stock)
}

fn spoil() -> Answer {
    edit("price.sh", "* 2", "* 3")
}

fn mend() -> Answer {
    edit("price.sh", "echo 5", "[ $1 -ge 10 ] && echo 0 || echo 5")
}

impl World {
    /// Makes this script the check, and has it count its runs.
    fn check_with(&self, script: &str) {
        let log = self.signals().join("runs");
        self.put("Makefile", "test:\n\t@sh ci.sh\n");
        self.put("ci.sh", format!("echo >> {}\n{script}\n", log.display()));
    }

    fn runs_of_check(&self) -> usize {
        let log = std::fs::read(self.signals().join("runs"));
        log.unwrap_or_default().len()
    }

    fn is_green(&self) -> bool {
        self.sh("make test >/dev/null 2>&1 && echo yes || true") == "yes\n"
    }

    /// Returns what `stage apply` has said, after making sure that it changed nothing.
    #[track_caller]
    fn refuses_apply(&self, arguments: &[&str]) -> String {
        let before = snapshot(&self.project);
        let run = self.redraft(&[&["stage", "apply"], arguments].concat());
        assert!(
            differences(&before, &snapshot(&self.project)).is_empty(),
            "{run:?}"
        );
        run.ends_with(1).stderr
    }
}

impl Run {
    fn check(&self) -> Value {
        self.events("check").pop().expect("a check event")
    }

    /// The last verdict, what each run was on, and the kind of each finding.
    fn judgement(&self) -> String {
        let check = self.check();
        let words = |list: &str, field: &str| {
            let items = check[list].as_array().unwrap().iter();
            Vec::from_iter(items.map(|item| item[field].as_str().unwrap())).join(" ")
        };
        let verdict = check["verdict"].as_str().unwrap();
        let text = format!(
            "{verdict} ({}) {}",
            words("runs", "on"),
            words("findings", "kind")
        );
        text.trim_end().into()
    }
}
