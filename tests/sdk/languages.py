"""Has a real language server, pyright, check redraft's changes through its preset.

Usage: languages.py PATH_TO_REDRAFT FOLDER_WITH_THE_SERVER
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from check import serve

OLD = "from prices import total\n\nknown: int = 'an old error'\nprint(total(1))\n"
STEPS: list[tuple[str, dict[str, Any], str]] = [
    ("edit_file", {"path": "shop.py", "edits": [{"old_text": "total(1)", "new_text": "total('1')"}]}, "shop.py:4: "),
    ("execute_command", {"command": "echo 'def tax() -> int: return 1' >> prices.py"}, ""),
    # The server has to know what the command has added.
    ("write_to_file", {"path": "till.py", "content": "from prices import tax\n\ntax(2)\n"}, "till.py:3: "),
]


def main() -> None:
    steps = list(STEPS)
    awaited = told = ""
    requests = 0

    def answer(_: str, body: Any) -> str:
        nonlocal awaited, told, requests
        requests += 1
        told = json.dumps(body["messages"])
        if awaited not in told:
            # The server is still loading, so the model passes the time.
            time.sleep(0.3)
            name, arguments = "search_files", {"pattern": f"x{requests}"}
        elif steps:
            name, arguments, awaited = steps.pop(0)
        else:
            return f"data: {json.dumps({'choices': [{'delta': {'content': 'done'}, 'finish_reason': 'stop'}]})}\n\n"
        call = {"index": 0, "id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
        return f"data: {json.dumps({'choices': [{'delta': {'tool_calls': [call]}, 'finish_reason': 'stop'}]})}\n\n"

    server = serve(answer)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project:
        (Path(project) / "shop.py").write_text(OLD)
        (Path(project) / "prices.py").write_text("def total(count: int) -> int:\n    return count\n")
        provider = f'[providers.test]\nbase_url = "http://127.0.0.1:{server.server_port}/v1"'
        (Path(home) / "config.toml").write_text(f'model = "test/m"\n{provider}\n[lsp.pyright]\n')
        subprocess.run(
            [Path(sys.argv[1]).resolve(), "run", "--mode", "full", "go"],
            check=True,
            cwd=project,
            env={"REDRAFT_HOME": home, "PATH": f"{Path(sys.argv[2]).resolve()}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
    server.shutdown()
    assert not steps and "shop.py:3: " not in told and "till.py:1: " not in told, told
    print("pyright found the two new errors, and the old one was left out")


if __name__ == "__main__":
    main()
