"""Measures what checks and attempts gain a model, on the tasks in benches/tasks.toml.

Usage: solve_tasks.py PATH_TO_REDRAFT CONFIG.toml FOLDER [WAY...]

CONFIG.toml names the model and sets nothing under [check]. The results go to FOLDER. A run that is there already
is not made again, so the script can be stopped at any time.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import TypedDict


class Task(TypedDict):
    task: str
    visible: list[str]
    hidden: list[str]


class Result(TypedDict):
    task: str
    way: str
    passes_hidden: bool
    passes_visible: bool
    seconds: int


TASKS: dict[str, Task] = tomllib.loads((Path(__file__).parent.parent / "benches/tasks.toml").read_text())
PROMPT = 'Write one Python function: {}. Save it with write_to_file, with the path "solution.py".'
CHECK = ["--check", "python3 check.py"]
# A write and an answer, and the same for each of the two fixes, take six requests.
WAYS = {
    "unchecked": ["--max-requests", "6"],
    "checked": ["--max-requests", "6", *CHECK],
    "attempts": ["--max-requests", "18", *CHECK, "--attempts", "3"],
}


def test_of(name: str, cases: list[str]) -> str:
    return "".join([f"from solution import {name}\n", *(f"assert {case}\n" for case in cases)])


def passes(test: str, project: Path) -> bool:
    try:
        ran = subprocess.run([sys.executable, "-c", test], cwd=project, capture_output=True, timeout=10, check=False)
    except subprocess.TimeoutExpired:
        return False
    return ran.returncode == 0


def solve(name: str, way: str, redraft: Path, config: str, folder: Path) -> Result:
    task, home, project = TASKS[name], folder / "home", folder / "project"
    shutil.rmtree(folder, ignore_errors=True)
    home.mkdir(parents=True)
    project.mkdir()
    (home / "config.toml").write_text(f"{config}\n[check]\ncommands = []\n")
    (project / "check.py").write_text(test_of(name, task["visible"]))

    def run(*arguments: str) -> None:
        environment = {**os.environ, "REDRAFT_HOME": str(home)}
        subprocess.run([redraft, *arguments], cwd=project, env=environment, stdin=subprocess.DEVNULL, check=False)

    began = time.monotonic()
    run("run", "--mode", "stage", *WAYS[way], PROMPT.format(task["task"]))
    seconds = round(time.monotonic() - began)
    run("stage", "apply", "--anyway")
    return Result(
        task=name,
        way=way,
        passes_hidden=passes(test_of(name, task["visible"] + task["hidden"]), project),
        passes_visible=passes(test_of(name, task["visible"]), project),
        seconds=seconds,
    )


def results_of(way: str, log: Path) -> list[Result]:
    results: list[Result] = [json.loads(line) for line in log.read_text().splitlines()]
    return [result for result in results if result["way"] == way]


def main() -> None:
    if len(sys.argv) < 4 or not set(sys.argv[4:]) <= set(WAYS):
        sys.exit(f"{__doc__}\nThe ways are {', '.join(WAYS)}.")
    redraft, config, folder = (Path(argument).resolve() for argument in sys.argv[1:4])
    folder.mkdir(exist_ok=True)
    log = folder / "results.jsonl"
    log.touch()
    for way in sys.argv[4:] or WAYS:
        done = {result["task"] for result in results_of(way, log)}
        for name in TASKS:
            if name not in done:
                # The project's path is in the system prompt, so with one path a server can cache that.
                result = solve(name, way, redraft, config.read_text(), folder / f"redraft-{way}")
                with log.open("a") as file:
                    print(json.dumps(result), file=file)
    for way in WAYS:
        own = results_of(way, log)
        hidden, visible = sum(each["passes_hidden"] for each in own), sum(each["passes_visible"] for each in own)
        print(f"{way}: of {len(own)} tasks, {hidden} pass the hidden tests, and {visible} the visible ones")


if __name__ == "__main__":
    main()
