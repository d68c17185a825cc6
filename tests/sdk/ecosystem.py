"""MCP and ACP against parts that others wrote: the reference servers, and a client on the official SDK.

Usage: ecosystem.py PATH_TO_REDRAFT FOLDER_WITH_THE_SERVERS
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlparse

import acp
from acp import schema

BINARY, SERVERS = (Path(argument).resolve() for argument in sys.argv[1:3])
Json = dict[str, Any]
calls: list[tuple[str, Json]] = []
requests: list[Json] = []


class Stub(BaseHTTPRequestHandler):
    """A model that makes the scripted calls, and a current MCP server that wants OAuth and pages its tools."""

    def log_message(self, *_: Any) -> None:
        pass

    def answer(self, body: Json | str, status: int = 200, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def do_GET(self) -> None:
        query = parse_qs(urlparse(self.path).query)
        if "oauth-protected-resource" in self.path:
            self.answer({"resource": f"{URL}/mcp", "authorization_servers": [URL]})
        elif "oauth-authorization-server" in self.path:
            ends = {f"{name}_endpoint": f"{URL}/{name}" for name in ("authorization", "token", "registration")}
            self.answer({"issuer": URL, "code_challenge_methods_supported": ["S256"], **ends})
        elif "code_challenge" in query:
            self.answer("", 302, Location=f"{query['redirect_uri'][0]}?code=c&state={query['state'][0]}")
        else:
            self.answer("", 401, WWW_Authenticate="Bearer")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/registration":
            self.answer({"client_id": "id", "redirect_uris": json.loads(body)["redirect_uris"]})
        elif self.path == "/token":
            self.answer({"access_token": "granted", "token_type": "Bearer"})
        elif self.path != "/mcp":
            self.model(json.loads(body))
        elif (self.headers["Authorization"], self.headers["X-Team"]) == ("Bearer granted", "blue"):
            self.mcp(json.loads(body))
        else:
            self.answer("", 401, WWW_Authenticate="Bearer")

    def model(self, request: Json) -> None:
        requests.append(request)
        delta: Json = {"content": "ALL-DONE"}
        if calls:
            name, arguments = calls.pop(0)
            delta = {"tool_calls": [{"index": 0, "function": {"name": name, "arguments": json.dumps(arguments)}}]}
        self.answer(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\ndata: [DONE]\n\n")

    def mcp(self, message: Json) -> None:
        later = "cursor" in message.get("params", {})
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in (["a.b", "a_b"] if later else ["first"])]
        results: dict[str, Json] = {
            "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
            "tools/list": {"tools": tools, **({} if later else {"nextCursor": "2"})},
            "tools/call": {"content": [{"type": "text", "text": "signed in"}], "isError": True},
        }
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        result = results.get(message["method"])
        outcome = {"result": common | result} if result else {"error": {"code": -32601, "message": "unknown"}}
        self.answer({"jsonrpc": "2.0", "id": message.get("id"), **outcome})


stub = ThreadingHTTPServer(("127.0.0.1", 0), Stub)
URL = f"http://127.0.0.1:{stub.server_port}"


class World:
    def __init__(self, root: str, config: str) -> None:
        self.project = Path(tempfile.mkdtemp(dir=root)).resolve()
        home = Path(tempfile.mkdtemp(dir=root))
        (home / "config.toml").write_text(f'model = "t/m"\n[providers.t]\nbase_url = "{URL}/v1"\n{config}')
        self.env = {"REDRAFT_HOME": str(home), "HOME": root, "PATH": os.environ["PATH"]}

    def start(self, *arguments: str) -> "subprocess.Popen[str]":
        pipes: Json = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([str(BINARY), *arguments], cwd=self.project, env=self.env, text=True, **pipes)

    def run(self, *script: tuple[str, Json], prompt: str = "go", kind: str = "tool_result") -> list[Json]:
        calls[:] = script
        output, _ = self.start("run", "--json", "--mode", "full", prompt).communicate(timeout=60)
        return [event for event in map(json.loads, output.splitlines()) if event["type"] == kind]


def everything(root: str, transport: str) -> None:
    world = World(root, f"[mcp.all]\n{transport}")
    echo, image = world.run(("mcp__all__echo", {"message": "pelican"}), ("mcp__all__get-tiny-image", {}))
    assert "pelican" in echo["output"] and image["status"] == "ok" and "data:image/png" in json.dumps(requests[-1])
    world.run(prompt="/mcp__all__args-prompt Paris New York")
    assert "weather in Paris, New York" in requests[-1]["messages"][-1]["content"]
    assert "says of its tools" in requests[-1]["messages"][0]["content"]
    world = World(root, f"[limits]\ncommand_seconds = 2\n[mcp.all]\n{transport}")
    slow, links, asking = world.run(
        ("mcp__all__trigger-long-running-operation", {"duration": 3, "steps": 6}),
        ("mcp__all__get-resource-links", {"count": 1}),
        ("mcp__all__trigger-elicitation-request", {}),
    )
    assert slow["status"] == "ok" and "Resource 1" in links["output"] and "declined" in asking["output"], (slow, asking)


def everything_over_http(root: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [str(SERVERS / "mcp-server-everything"), "streamableHttp"]
    env = {"PORT": str(port), "PATH": os.environ["PATH"]}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.05)
            everything(root, f'url = "http://127.0.0.1:{port}/mcp"')
        finally:
            server.kill()


def filesystem(root: str) -> None:
    world = World(root, "")
    servers = {"files": {"command": str(SERVERS / "mcp-server-filesystem"), "args": ["."]}}
    (world.project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    world.start("trust").communicate()
    found, missing = world.run(*(("mcp__files__read_text_file", {"path": path}) for path in (".mcp.json", "none")))
    assert "mcpServers" in found["output"] and missing["status"] == "failed", (found, missing)


def oauth(root: str) -> None:
    world = World(root, f'[mcp.far]\nurl = "{URL}/mcp"\nheaders = {{ X-Team = "${{TEAM:-blue}}" }}')
    (warning,) = world.run(kind="warning")
    assert "redraft mcp far" in warning["message"], warning
    signing = world.start("mcp", "far")
    assert signing.stderr
    page = next(line for line in signing.stderr if line.startswith("http"))
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page.strip()).read()
    assert signing.wait() == 0, signing.stderr.read()
    (result,) = world.run(("mcp__far__a_b", {}))
    names = {tool["function"]["name"] for tool in requests[-1]["tools"]}
    assert result["output"] == "signed in" and len({name for name in names if "far" in name}) == 3, (result, names)


class Editor:
    def __init__(self) -> None:
        self.seen: list[Any] = []
        self.asked = asyncio.Event()

    async def request_permission(self, tool_call: Any, options: Any, **_: Any) -> schema.RequestPermissionResponse:
        self.seen.append(tool_call)
        self.asked.set()
        allowed = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return schema.RequestPermissionResponse(outcome=allowed)

    async def read_text_file(self, path: str, **_: Any) -> schema.ReadTextFileResponse:
        return schema.ReadTextFileResponse(content=Path(path).read_text() + "unsaved\n")

    async def session_update(self, update: Any, **_: Any) -> None:
        self.seen.append(update)


async def editor(root: str) -> None:
    world = World(root, "")
    client: Any = Editor()
    server = schema.McpServerStdio(name="all", command=str(SERVERS / "mcp-server-everything"), args=[], env=[])
    async with acp.spawn_agent_process(client, str(BINARY), "acp", env=world.env) as (agent, _):
        await agent.initialize(protocol_version=1)
        session = (await agent.new_session(cwd=str(world.project), mcp_servers=[server])).session_id
        calls[:] = [("write_to_file", {"path": "a", "content": "x\n"}), ("mcp__all__echo", {"message": "heron"})]
        prompt = schema.TextContentBlock(type="text", text="see @all:demo://resource/static/document/architecture.md")
        assert (await agent.prompt(session_id=session, prompt=[prompt])).stop_reason == "end_turn"
        assert (world.project / "a").read_text() == "x\n" and "type='diff'" in str(client.seen)
        assert "Echo: heron" in json.dumps(requests[-1]) and "Architecture" in json.dumps(requests[-1])

        client.asked.clear()
        calls[:] = [("execute_command", {"command": "sleep 100"})]
        turn = asyncio.create_task(
            agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text="wait")])
        )
        await client.asked.wait()
        await agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"
        await agent.set_session_mode(session_id=session, mode_id="plan")
        calls[:] = [("write_to_file", {"path": "b", "content": "x"})]
        await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text="more")])
        assert not (world.project / "b").exists()

        client.seen.clear()
        await agent.load_session(cwd=str(world.project), session_id=session, mcp_servers=[])
        await agent.set_session_mode(session_id=session, mode_id="edits")
        calls[:] = [("write_to_file", {"path": "c", "content": "unasked"})]
        await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text="more")])
        assert "user_message_chunk" in str(client.seen) and "new_text='unasked'" in str(client.seen)

    client = Editor()
    async with acp.spawn_agent_process(client, str(BINARY), "acp", env=world.env) as (agent, _):
        files = schema.FileSystemCapabilities(read_text_file=True)
        await agent.initialize(protocol_version=1, client_capabilities=schema.ClientCapabilities(fs=files))
        await agent.load_session(cwd=str(world.project), session_id=session, mcp_servers=[])
        await agent.set_session_mode(session_id=session, mode_id="ask")
        assert "ALL-DONE" in str(client.seen) and "user_message_chunk" in str(client.seen)
        os.utime(world.project / "a", (0, 0))
        calls[:] = [("edit_file", {"path": "a", "edits": [{"old_text": "x", "new_text": "y"}]})]
        for text, expected in ("edit", "y\nunsaved\n"), ("/undo", "x\nunsaved\n"):
            await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=text)])
            assert (world.project / "a").read_text() == expected


def main() -> None:
    threading.Thread(target=stub.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as root:
        everything(root, f'command = ["{SERVERS}/mcp-server-everything"]')
        everything_over_http(root)
        filesystem(root)
        oauth(root)
        asyncio.run(asyncio.wait_for(editor(root), 60))
    print("MCP works over stdio, HTTP and OAuth, and ACP with the official client")


if __name__ == "__main__":
    main()
