"""The MCP tools with which an agent writes code, has it judged, and uses a box."""

import base64
import json
import re
import uuid

import pytest
from harness import ECHO, TAGS
from landings import change, feature
from mcp_peers import HttpPeer, StdioPeer, text_of

TOOLS = """run_result run_cancel sandbox_run sandbox_test source_read promotion_request
promotion_result project_list patch_submit patch_result box_create box_code box_run box_write
box_read box_timeout box_kill""".split()
SLUG = f'''"""Makes a title fit for a URL."""
{TAGS}
examples = [{{"inputs": {{"title": "A B"}}, "output": "a-b"}}]

def run(title: str) -> str:
    return "-".join(title.lower().split())
'''
PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)


def new_name():
    return f"r_{uuid.uuid4().hex[:12]}"


def connect(fleet, role, name=None):
    token = fleet.add_token(name or new_name(), role)["REFLEX_TOKEN"]
    return HttpPeer(fleet.one("status")["http_url"], token)


@pytest.fixture(scope="module")
def agent(fleet):
    with connect(fleet, "bot") as peer:
        yield peer


def passed(result):
    assert not result["isError"], text_of(result)
    return text_of(result)


def failed(result):
    assert result["isError"], text_of(result)
    return text_of(result)


def settled(peer, result, noun):
    """Asks again, as the result says to, until the work is no longer under way."""
    while (about := result["_meta"][f"reflex/{noun}"])["state"] in ("running", "queued", "testing"):
        assert f'{noun}_result with {{"id": {about["id"]}}}' in passed(result)
        result = peer.call(f"{noun}_result", id=about["id"])
    return result


def test_an_agent_earns_a_tool_and_calls_it(fleet, agent):
    name = new_name()
    tests = f"from {name} import run\ndef test_case(): assert run('Hi There') == 'hi-there'"
    source = f"{SLUG}# {name}\n"
    typo, wrong = source.replace("title.lower", "titel.lower"), source.replace(".lower()", "")

    assert 'status = {"sandbox"' in failed(agent.call("sandbox_run", name=name, source=ECHO))
    tried = failed(agent.call("sandbox_run", name=name, source=typo, inputs={"title": "A"}))
    assert "NameError" in tried and "titel.lower()" in tried
    tested = failed(agent.call("sandbox_test", name=name, source=wrong, tests=tests))
    assert "test_case: failed" in tested and "'Hi-There' == 'hi-there'" in tested
    judged = failed(settled(agent, agent.call("promotion_request", name=name), "promotion"))
    assert "`tests` failed" in judged and "Hi-There" in judged and "Next: mend" in judged

    assert "1 passed" in passed(agent.call("sandbox_test", name=name, source=source, tests=tests))
    asked = settled(agent, agent.call("promotion_request", name=name, wait=0), "promotion")
    assert f"reflex_{name}" not in agent.tools()

    # The person does as the result says.
    fleet.command(*re.search("`reflex (approve .*?)`", passed(asked))[1].split())
    decided = agent.call("promotion_result", id=asked["_meta"]["reflex/promotion"]["id"])
    assert f"call it as the tool `reflex_{name}`." in passed(decided)
    tool = agent.tools()[f"reflex_{name}"]
    assert "fit for a URL" in tool["description"]
    assert tool["inputSchema"]["properties"] == {"title": {"type": "string"}}
    assert passed(agent.call(tool["name"], title="My New Tool")) == "my-new-tool"
    assert source in passed(agent.call("source_read", name=name))


def test_no_tool_approves_even_with_an_admins_token(fleet, agent):
    name = new_name()
    given = {
        "name": name,
        "source": f"{SLUG}classification = 'trusted'  # {name}\n",
        "tests": f"from {name} import run\ndef test_it(): assert run('A') == 'a'",
    }
    with connect(fleet, "admin") as admin:
        assert [tool for tool in admin.tools() if not tool.startswith("reflex_")] == TOOLS
        assert "no field 'force'" in failed(admin.call("promotion_request", **given, force=True))
        asked = settled(admin, admin.call("promotion_request", **given), "promotion")
        about = asked["_meta"]["reflex/promotion"]
        assert about["state"] == "awaiting_approval" and "No tool can approve" in passed(asked)
        assert f"reflex_{name}" not in admin.tools()
        fleet.command("deny", about["id"], "--reason", "not wanted", status=None)
        assert "not wanted" in failed(admin.call("promotion_result", id=about["id"]))

    # A bot has only a bot's rights over what is another's.
    assert "no promotion" in failed(agent.call("promotion_result", id=about["id"]))
    assert "only what it has sent" in failed(agent.call("source_read", name=name))
    assert "another's" in failed(agent.call("sandbox_run", name=name, source=SLUG, inputs=["A"]))


def test_the_first_example_works_and_an_environment_reaches_the_code(agent):
    example = re.search(r'(?s)""".*2 \* n\n', agent.tools()["sandbox_run"]["description"])[0]
    doubled = agent.call("sandbox_run", name=new_name(), source=example, inputs={"n": 4})
    assert passed(doubled) == "8"
    source = TAGS + "import os\ndef run(): return os.environ['A']"
    mock = {"variables.json": '{"A": "mock"}'}
    mocked = agent.call("sandbox_run", name=new_name(), source=source, env_files=mock)
    assert passed(mocked) == "mock"


def test_a_helper_goes_with_the_source(agent):
    name, files = new_name(), {"helpers.py": "RATE = 3\n"}
    source = TAGS + "files = ['helpers.py']\nimport helpers\ndef run(): return helpers.RATE"
    assert "helpers.py" in failed(agent.call("sandbox_run", name=name, source=source))
    assert passed(agent.call("sandbox_run", name=name, source=source, files=files)) == "3"
    assert "Its file helpers.py:\nRATE = 3" in passed(agent.call("source_read", name=name))


def test_a_patch_is_mended_from_its_result_and_lands(fleet, new_project):
    shop = new_project(may_land="true", reruns=0)
    with connect(fleet, "bot", shop.bot) as agent:

        def submit(files, **options):
            diff = files if isinstance(files, str) else shop.remote.diff(files).decode()
            sent = agent.call("patch_submit", project=shop.name, diff=diff, **options)
            return settled(agent, sent, "patch")

        broken = failed(submit(change("first"), wait=0))
        assert "rejected" in broken and "uses/first: failed" in broken and "Next: mend" in broken
        stale = failed(submit("--- a/parts/a\n+++ b/parts/a\n@@ -1 +1 @@\n-other\n+new\n"))
        assert "invalid" in stale and "-other" in stale
        found = failed(submit({"broken.py": "print(total)\n"}))
        assert found.count("broken.py:1") == 1 and "total" in found

        landed = passed(submit(feature("second"), land=True, message="Add the second part"))
        assert f"landed, as commit {shop.remote.tip()}" in landed
        assert f"{shop.name}: " in passed(agent.call("project_list"))


def test_a_box(fleet):
    with StdioPeer(fleet, modern=False) as agent:
        box = json.loads(re.search("{.*}", passed(agent.call("box_create")))[0])

        def call(tool, **given):
            return agent.call(tool, **box, **given)

        large = "é" * 5000
        passed(call("box_write", path="a.txt", content=large))
        assert passed(call("box_read", path="a.txt")) == large
        assert passed(call("box_code", code="x = 20")) == "The code ran, and showed nothing."
        assert passed(call("box_code", code="print('a'); x + 1")) == "stdout:\na\n\n21"
        assert "ZeroDivisionError" in failed(call("box_code", code="1 / 0"))
        assert failed(call("box_run", command="echo no >&2; exit 3")).endswith("3.\nstderr:\nno\n")

        code = f"""
class Picture:
    def _repr_png_(self): return {PNG!r}
open('p', 'wb').write({PNG!r})
display(Picture())"""
        image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
        assert call("box_code", code=code)["content"] == [image]
        assert call("box_read", path="p")["content"] == [image]

        late = failed(call("box_run", command="echo begun; sleep 60", timeout=500))
        assert "timed out" in late and "begun" in late
        passed(call("box_timeout", timeout=60))
        passed(call("box_kill"))
        failed(call("box_code", code="x"))
