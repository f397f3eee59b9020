"""The sandbox API, route by route. web.py holds each answer to exactly the fields that it lists."""

import base64
import contextlib
import json
import os
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import httpx
import pytest
from harness import MIB, wait_for
from web import BOXES, Api

HOME = "/home/user"
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


@pytest.fixture(scope="module")
def api(fleet):
    with contextlib.closing(Api.of(fleet, "bot")) as made:
        made.http.headers["Content-Type"] = "application/json"  # as the SDK does, even on a GET
        yield made


@pytest.fixture
def box(api):
    path = api.box(env_vars={"FROM_CREATE": "a"})
    yield path
    api.http.delete(path)


def printed(api, box, code, **given):
    run = api.code(box, code, **given)
    assert run["error"] is None, run["error"]
    return run["logs"]["stdout"]


def seconds_between(first, second):
    return (datetime.fromisoformat(second) - datetime.fromisoformat(first)).total_seconds()


def upload(api, box, status=200, **options):
    request = httpx.Request("POST", f"{api.url}{box}/upload", **options)
    return api.send(
        "POST", f"{box}/upload", status, content=request.read(), headers=request.headers
    ).json()


def test_a_life(fleet):
    with contextlib.closing(Api.of(fleet, "bot")) as api:
        assert api.get(BOXES) == {"sandboxes": [], "total": 0}
        metadata = {"big": 2**70, "nested": [None]}
        first, second = api.box(metadata=metadata, unheard_of=1), api.box(timeout=3600)
        shown = api.get(first)
        assert (shown["status"], shown["template"]) == ("running", "python-base-v1")
        assert (shown["metadata"], shown["ended_at"], api.get(second)["metadata"]) == (
            metadata,
            None,
            {},
        )
        assert uuid.UUID(shown["sandbox_id"]) and uuid.UUID(shown["template_id"])
        assert TIME.fullmatch(shown["started_at"])
        assert seconds_between(shown["started_at"], shown["timeout_at"]) == 300
        assert api.get(BOXES, limit=1) == {"sandboxes": [shown], "total": 2}
        assert api.get(BOXES, offset=2) == {"sandboxes": [], "total": 2}

        later = api.post(f"{first}/timeout", timeout=1800)
        assert later["timeout"] == 1800 and api.get(first)["timeout_at"] == later["timeout_at"]
        assert seconds_between(shown["started_at"], later["timeout_at"]) >= 1800
        assert api.delete(first)["sandbox_id"] == shown["sandbox_id"]
        api.post(f"{second}/timeout", timeout=1)
        assert "its time was up" in api.shell(second, "sleep 30", 404)["error"]
        assert api.get(second, 404)["error"] == "sandbox not found: its time was up"
        for gone in (first, second):
            api.get(gone, 404)
            api.delete(gone, 404)
            api.code(gone, "1", 404)
        assert api.get(BOXES)["total"] == 0
    ids = tuple(path.rpartition("/")[2] for path in (first, second))
    statuses = "SELECT status FROM report.boxes WHERE id IN %s ORDER BY status"
    assert fleet.sql(statuses, ids) == [("terminated",), ("timed_out",)]


@pytest.mark.parametrize(
    "given, status",
    [
        ({"template": "none"}, 404),
        ({"provider": ""}, 400),
        ({"region": None}, 400),
        ({"timeout": 0}, 400),
        ({"timeout": 3601}, 400),
        ({"timeout": "300"}, 400),
        ({"env_vars": {"A": 1}}, 400),
        ({"env_vars": []}, 400),
        ({"metadata": "x"}, 400),
        ({"labels": ["nowhere"]}, 409),
    ],
    ids=str,
)
def test_a_box_that_cannot_be_made(api, given, status):
    before = api.get(BOXES)["total"]
    api.post(BOXES, status, **{"provider": "p", "region": "r", **given})
    assert api.get(BOXES)["total"] == before


def test_bad_requests(api, box):
    for path in (
        f"{BOXES}/x",
        f"{BOXES}?limit=0",
        f"{BOXES}?limit=1001",
        f"{box}/host/0",
        f"{box}/host/70000",
        f"{box}/host/x",
        f"{box}/download",
    ):
        api.get(path, 400)
    api.get(f"{BOXES}/{uuid.uuid4()}", 404)
    api.send("POST", f"{box}/code/run", 400, content=b"{")
    api.post(f"{box}/timeout", 400, timeout=-1)
    api.code(box, "1", 400, language="cobol")
    api.code(box, "1", 400, timeout=10**6)
    api.shell(box, "", 400)
    api.shell(box, "true", 400, working_dir="nowhere")
    api.shell(box, "true", 400, environment={"A=": ""})
    api.send("POST", f"{box}/upload", 400, content=b"{}")
    upload(api, box, 400, files={"other": b""})


def test_a_box_is_its_makers_alone(fleet, api, box):
    with contextlib.closing(Api.of(fleet, "admin")) as other:
        for path, methods in other.document["paths"].items():
            for method in methods if path.startswith(f"{BOXES}/") else ():
                filled = re.sub("{.*?}", "1", path.replace(f"{BOXES}/{{sandbox_id}}", box))
                given = {
                    "json": {"path": "x", "content": "", "command": "x", "code": "", "timeout": 1}
                }
                other.send(
                    method, filled, 403, **({"files": {"file": b""}} if "upload" in path else given)
                )
        assert other.get(BOXES)["total"] == 0
        assert other.delete(f"/v1/residents/{box.rpartition('/')[2]}")["changed"]
    api.get(box, 404)


def test_templates(api):
    listed = api.get("/v1/agents/templates")
    assert [each["name"] for each in listed["templates"][:2]] == [
        "python-base-v1",
        "javascript-base-v1",
    ]
    assert (listed["limit"], listed["offset"]) == (100, 0)
    second = {"templates": listed["templates"][1:2], "limit": 1, "offset": 1}
    assert api.get("/v1/agents/templates", limit=1, offset=1) == second
    assert api.get("/v1/agents/templates", offset=999)["templates"] == []


def test_files(api, box):
    text = 'first\r\n"é" \0 \\' + "x" * 10_000
    wrote = api.post(f"{box}/files/write", path="a/b/note.txt", content=text)
    size, path = len(text.encode()), f"{HOME}/a/b/note.txt"
    assert (wrote["path"], wrote["bytes_written"]) == (path, size)
    assert api.post(f"{box}/files/read", path=path) == {"content": text, "path": path, "size": size}
    api.code(box, "open('a/binary', 'wb').write(b'\\xff\\0')")
    assert base64.b64decode(api.post(f"{box}/files/read", path="a/binary")["content"]) == b"\xff\0"
    api.post(f"{box}/files/mkdir", path="a/c/d")
    assert api.post(f"{box}/files/list", path="a/c/d") == {"files": []}
    listed = api.post(f"{box}/files/list", path="a")["files"]
    assert [(each["name"], each["is_dir"]) for each in listed] == [
        ("b", True),
        ("binary", False),
        ("c", True),
    ]
    assert (listed[1]["path"], listed[1]["size"]) == (f"{HOME}/a/binary", 2)
    assert TIME.fullmatch(listed[1]["modified_at"])

    api.shell(box, "mkfifo fifo")
    for act, path, status in [
        ("read", "a", 400),
        ("read", "fifo", 400),
        ("read", "/dev/zero", 400),
        ("read", "", 400),
        ("list", "a/binary", 400),
        ("write", "/fleet/x", 403),
        ("mkdir", "/sys/x", 403),
        ("delete", "/etc", 403),
        ("delete", "/", 403),
        ("delete", HOME, 403),
        ("delete", "a", 200),
        ("delete", "a", 404),
        ("read", "a/binary", 404),
        ("list", "a", 404),
    ]:
        api.post(f"{box}/files/{act}", status, path=path, content="")


def test_paths_and_links_stay_inside(api, box, tmp_path):
    (tmp_path / "secret").write_text("of the host")
    api.shell(box, f"ln -s {tmp_path}/secret link; ln -s /tmp inner")
    for path in ("link", f"../../..{tmp_path}/secret", f"/proc/self/root{tmp_path}/secret"):
        api.post(f"{box}/files/read", 404, path=path)
    name = uuid.uuid4().hex
    upload(api, box, files={"file": b"x"}, data={"path": f"inner/{name}"})
    assert api.shell(box, f"cat /tmp/{name}")["stdout"] == "x" and not os.path.exists(
        f"/tmp/{name}"
    )
    api.post(f"{box}/files/delete", path="inner")
    api.post(f"{box}/files/read", path=f"/tmp/{name}")


def test_uploads_and_downloads(api, box):
    data = os.urandom(5 * MIB) + b"\r\n--edge"
    head = (
        b'--edge-\r\nContent-Disposition: form-data; name="file"; filename="uploaded_file"\r\n\r\n'
    )
    tail = '\r\n--edge-\r\nContent-Disposition: form-data; name="path"\r\n\r\n'
    tail += "d/a b&c+é.bin\r\n--edge---\r\n"
    form = {"Content-Type": "multipart/form-data; boundary=edge-"}
    basic = {"auth": ("key", api.token), "headers": form}
    stored = api.send(
        "POST", f"{box}/upload", 200, content=iter([head, data, tail.encode()]), **basic
    ).json()
    assert (stored["path"], stored["size"]) == (f"{HOME}/d/a b&c+é.bin", len(data))
    got = api.send("GET", f"{box}/download", 200, params={"path": stored["path"]})
    assert got.content == data and int(got.headers["Content-Length"]) == len(data)
    assert got.headers["Content-Disposition"].startswith('attachment; filename="a b&c+__.bin"')

    api.send("POST", f"{box}/upload", 400, content=head + data, headers=form)
    api.send("POST", f"{box}/upload", 401, content=head, auth=("key", "wrong"), headers=form)
    api.send("GET", box, 401, auth=("key", api.token))
    assert upload(api, box, files={"file": ("../empty", b"")})["path"] == f"{HOME}/empty"
    empty = api.send("GET", f"{box}/download?path=empty", 200)
    assert (empty.content, empty.headers["Content-Disposition"]) == (
        b"",
        'attachment; filename="empty"',
    )
    assert api.shell(box, "ls -A")["stdout"] == "d\nempty\n"
    api.get(f"{box}/download?path=none", 404)
    metrics = api.get(f"{box}/metrics")
    assert (
        metrics["disk_read"] == len(data) and 5 < metrics["memory_usage"] < metrics["memory_total"]
    )


def test_commands(api, box):
    assert (
        api.shell(box, "echo", args=["two  spaces", "$HOME;"])["stdout"] == "two  spaces $HOME;\n"
    )
    line = 'echo "$FROM_CREATE $FROM_CALL"; pwd'
    given = {"args": [], "environment": {"FROM_CALL": "b"}, "working_dir": "/tmp"}
    assert api.shell(box, line, **given)["stdout"] == "a b\n/tmp\n"
    done = api.shell(box, line)
    assert (done["stdout"], done["success"], "error" in done) == (f"a \n{HOME}\n", True, False)
    failed = api.shell(box, "python", args=["-c", "import sys; sys.exit('bad')"])
    assert (failed["stderr"], failed["exit_code"], failed["success"]) == ("bad\n", 1, False)
    assert "No such file" in api.shell(box, "nothing", args=["x"])["error"]
    assert api.shell(box, "yes | head -n 1; kill -9 $$")["exit_code"] == 137
    flood = api.shell(box, "seq 1000000")["stdout"]
    assert flood.startswith("1\n") and flood.endswith("\n1000000\n") and "left out" in flood
    assert len(flood) < MIB + 100

    api.shell(box, "sleep 1000 &")
    assert "0.05 s" in api.shell(box, "sleep 2000 & sleep 2000", 408, timeout=50)["error"]
    commands = "cat /proc/[0-9]*/cmdline | tr '\\0' ' '"
    wait_for(lambda: re.findall(r"sleep \d+", api.shell(box, commands)["stdout"]) == ["sleep 1000"])


def test_code(api, box):
    run = api.code(
        box,
        "import sys\nx = 20\nprint('a\\n\\nb')\nprint('c', end='', file=sys.stderr)\nx + 1",
        on_stdout=False,
    )
    assert run["logs"] == {"stdout": ["a", "", "b"], "stderr": ["c"]} and run["error"] is None
    assert [(each["type"], each["line"]) for each in run["results"]["stderr"]] == [("stderr", "c")]
    result = {"type": "execution_result", "data": {"text/plain": "21"}, "execution_count": 1}
    assert run["results"]["result"] == result

    failed = api.code(box, "print('before')\nx // 0")
    assert failed["logs"]["stdout"] == ["before"] and failed["error"]["name"] == "ZeroDivisionError"
    assert "x // 0" in failed["error"]["traceback"] and "fleet" not in failed["error"]["traceback"]
    assert api.code(box, "def (")["error"]["name"] == "SyntaxError"
    assert api.code(box, "exit(3)")["error"]["name"] == "SystemExit"
    variables = "import os; print(os.environ['FROM_CREATE'], x)"
    assert printed(api, box, variables, environment={"FROM_CREATE": "b"}) == ["b 20"]
    assert printed(api, box, variables + " " * MIB) == ["a 20"]
    api.post(f"{box}/files/write", path="mine.py", content="def square(n): return n * n")
    modern = """import asyncio, mine, multiprocessing
await asyncio.sleep(0)
with multiprocessing.Pool(2) as pool: print(pool.map(mine.square, [2, 3]))
os.system('echo from a program');"""
    assert printed(api, box, modern) == ["[4, 9]", "from a program"]
    assert "status 4" in api.code(box, "os._exit(4)")["error"]["value"]
    assert printed(api, box, "print('x' in globals())") == ["False"]


def test_javascript(api):
    box = api.box(template="node-base-v1")
    assert api.get(box)["template"] == "javascript-base-v1"
    assert printed(api, box, "let a = [1, 2].map((n) => n * n); console.log(a.join('+'))") == [
        "1+4"
    ]
    again = api.code(
        box,
        "let a = await Promise.resolve(require('os').userInfo().username); ({ a })",
        language="javascript",
    )
    assert again["results"]["result"]["data"] == {"text/plain": "{ a: 'user' }"}
    error = api.code(box, "null.x")["error"]
    assert error["name"] == "TypeError" and "cell-3" in error["traceback"]
    assert api.code(box, "(async () => null.x)()")["error"]["name"] == "TypeError"
    assert printed(api, box, "console.log(process.env.A)", environment={"A": "b"}) == ["b"]
    assert printed(api, box, "print(1)", language="python") == ["1"]
    api.delete(box)


def test_contexts(api, box):
    made = api.post(f"{box}/code/contexts", 201, cwd="/tmp")
    assert (made["language"], seconds_between(made["created_at"], made["expires_at"])) == (
        "python",
        3600,
    )
    assert api.send("POST", f"{box}/code/contexts", 201, content=b"{}").json()["cwd"] == HOME
    own, path = {"context_id": made["context_id"]}, f"{box}/code/contexts/{made['context_id']}"
    api.code(box, "usual = 1")
    api.code(box, "import os; mine = 2", **own)
    assert printed(api, box, "print(mine, os.getcwd(), 'usual' in dir())", **own) == [
        "2 /tmp False"
    ]
    assert api.get(path)["status"] == "active"
    assert api.delete(path)["context_id"] == made["context_id"]
    api.get(path, 404)
    api.delete(path, 404)
    api.code(box, "1", 404, **own)


def test_a_timeout_leaves_the_box_and_its_other_contexts(api, box):
    polite, stubborn = (
        {"context_id": api.post(f"{box}/code/contexts", 201)["context_id"]} for _ in "ab"
    )
    for context in ({}, polite, stubborn):
        api.code(box, "import time; kept = 1", **context)
    with ThreadPoolExecutor() as pool:
        deaf = "import signal; signal.signal(2, signal.SIG_IGN); time.sleep(99)"
        late = [
            pool.submit(api.code, box, code, 408, timeout=1, **context)
            for code, context in (("time.sleep(99)", polite), (deaf, stubborn))
        ]
        assert printed(api, box, "print(kept)") == ["1"]
    assert "keeps" in late[0].result()["error"] and "afresh" in late[1].result()["error"]
    still = [printed(api, box, "print('kept' in dir())", **each) for each in ({}, polite, stubborn)]
    assert still == [["True"], ["True"], ["False"]]


def test_the_isolation_holds(fleet, api, box):
    other = api.box()
    api.shell(other, "echo secret >/tmp/theirs; python -m http.server 8123 >/dev/null 2>&1 &")
    wait_for(lambda: api.shell(other, "curl -s localhost:8123")["success"])
    port = httpx.URL(api.url).port
    for command in (
        "cat /tmp/theirs",
        "curl -s localhost:8123",
        f"curl -s 127.0.0.1:{port}/healthz",
        f"ls {fleet.folder}",
        "touch /fleet/x",
        "echo 0 >/proc/self/oom_score_adj",
        "echo >/proc/meminfo",
        "python -c 'import os; os.chroot(\"/tmp\")'",
        "unshare --user true",
        "mount -t tmpfs none /tmp",
        "grep -qa http.serve[r] /proc/[0-9]*/cmdline",
        "grep -q 'CapEff.*[1-9a-f]$' /proc/self/status",
        "env | grep hunter2",
        "ls /proc/self/fd/63",
    ):
        assert not api.shell(box, command)["success"], command
    bomb = (
        "import subprocess\nheld = []\nwhile True: held.append(subprocess.Popen(['sleep', '99']))"
    )
    assert api.code(box, bomb)["error"]["name"] == "BlockingIOError"
    assert api.shell(other, "echo alive")["success"]
    api.delete(other)


def test_a_box_that_ends_its_agent_is_lost_and_says_so(api, box):
    assert "agent" in api.shell(box, "kill -9 $PPID; sleep 9", 500)["error"]
    assert api.get(box)["status"] == "failed"
    assert "make another" in api.code(box, "1", 500)["error"]
    api.delete(box)
    api.get(box, 404)


def test_the_command(fleet, tmp_path):
    def say(*words, **options):
        return fleet.command("box", *words, **options).stdout

    box = say("create", "--setenv", "A=b", "--metadata", '{"a": 1}', "--timeout", 60).strip()
    assert box in say("list") and fleet.one("box", "get", box)["metadata"] == {"a": 1}
    assert say("run", box, "echo $A") == say("run", box, "--", "printf", "b\n") == "b\n"
    assert "status 3" in fleet.command("box", "run", box, "exit 3", status=1).stderr
    assert "put -- before" in fleet.command("box", "run", box, "ls", "-la", status=2).stderr
    assert say("code", box, "x = 20; print('é')") + say("code", box, "x + 1") == "é\n21\n"
    assert "NameError" in fleet.command("box", "code", box, "y", status=1).stderr
    context = say("context", "create", box).strip()
    say("code", box, "x", "--context", context, status=1)
    assert "active" in say("context", "get", box, context) and say(
        "context", "delete", box, context
    )

    data = os.urandom(MIB)
    (tmp_path / "up").write_bytes(data)
    assert (
        say("file", "mkdir", box, "d") + say("file", "upload", box, tmp_path / "up", "d")
        == f"{HOME}/d\n{HOME}/d/up\n"
    )
    say("file", "download", box, "d/up", tmp_path / "down")
    assert (tmp_path / "down").read_bytes() == say("file", "read", box, "d/up", text=False) == data
    say("file", "write", box, "d/\x1b", "")
    assert "\\x1b" in say("file", "list", box, "d") and say("file", "delete", box, "d")
    assert fleet.lines("box", "file", "list", box, status=0) == []
    assert say("host", box, 80) != say("host", box, 81) and "cpu_usage" in say("metrics", box)
    wait_for(lambda: "$ echo $A\nb\n" in say("logs", box))
    assert say("timeout", box, 99) and json.loads(say("kill", box, "--json"))["sandbox_id"] == box
    say("get", box, status=2)
    assert "box file upload" in fleet.command("box", "file", status=2).stderr


def test_the_quickest_commands_output_is_kept(api, box):
    def echo(number):
        return api.shell(box, "/bin/echo", args=[str(number)])["stdout"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(echo, range(400))) == [f"{number}\n" for number in range(400)]
