"""The official MCP clients for TypeScript, each over both transports.

@modelcontextprotocol/sdk speaks the legacy revisions, and @modelcontextprotocol/client the modern
one. Both check each message against the protocol's schema.
"""

import json
import os
import select
import subprocess

import pytest
from harness import DEADLINE_S, ROOT
from mcp_peers import text_of

CLIENTS = ROOT / "tests/mcp_clients"
SOURCE = '''
    import pathlib
    classification = "trusted"
    def run(name: str):
        """Greets someone."""
        pathlib.Path("card.gif").write_bytes(b"GIF89a")
        pathlib.Path("card.txt").write_text(name)
        return {"greeting": "Hello, " + name}
'''


@pytest.fixture
def node():
    """Starts the driver, and gives a function that sends it a line and returns its answer."""
    subprocess.run([CLIENTS / "install"], check=True)
    environment = {**os.environ, "NODE_PATH": str(ROOT / "build/mcp_clients/node_modules")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", CLIENTS / "drive.js"], env=environment, **pipes) as process:

        def exchange(message):
            process.stdin.write(json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            assert select.select([process.stdout], [], [], DEADLINE_S)[0], message
            return json.loads(process.stdout.readline())

        try:
            yield exchange
            process.stdin.close()
            assert process.wait(DEADLINE_S) == 0
        finally:
            process.kill()


def test_the_official_clients_list_call_and_hear_of_a_promotion(fleet, node):
    def each(request, **params):
        return node({"request": request, "params": params})

    # The modern library needs Node.js 20, and Debian 12 has 18.
    release = subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])
    eras = ["legacy", "modern"] if int(release) >= 20 else ["legacy"]
    environment = {**fleet.environment, "SANDBOX_REPO_PATH": str(fleet.folder)}
    stdio = {"command": str(fleet.program), "args": ["mcp"], "env": environment}
    token = fleet.add_token("typescript", "bot")["REFLEX_TOKEN"]
    http = {"url": fleet.one("status")["http_url"] + "/mcp", "token": token}
    servers = node([{"era": era, **way} for era in eras for way in ({"stdio": stdio}, http)])
    assert [server["name"] for server in servers] == ["reflex-fleet"] * 2 * len(eras)

    reflex = fleet.candidate(SOURCE, 'def test_it(): assert run("A") == {"greeting": "Hello, A"}')
    name = f"reflex_{reflex}"
    for tools in each("list"):
        assert {"run_result", name} & {tool["name"] for tool in tools} == {"run_result"}
    fleet.promote(reflex, status=0)
    assert all(each("told", name=name, has=True))
    for tools in each("list"):
        [tool] = [tool for tool in tools if tool["name"] == name]
        assert tool["description"] == "Greets someone."
        assert tool["inputSchema"]["required"] == ["name"]

    for result in each("call", name=name, arguments={"name": "Ada"}):
        assert result["structuredContent"] == {"greeting": "Hello, Ada"}
        assert sorted(item["type"] for item in result["content"]) == ["image", "resource", "text"]
    for result in each("call", name=name, arguments={"name": 1}):
        assert result["isError"] and "TypeError" in text_of(result)
    assert each("call", name="reflex_no_such_tool") == [{"code": -32602}] * len(servers)

    fleet.command("quarantine", reflex)
    assert all(each("told", name=name, has=False))
    assert each("errors") == [[]] * len(servers)
