"""A box as a notebook: its event loop, displays, plots and shell lines, and its own root."""

import base64
import contextlib
import os
import uuid

import pytest
from harness import needs_root, wait_for
from reflex_fleet import Client, FleetError
from web import BOXES, Api

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture(scope="module")
def api(fleet):
    with contextlib.closing(Api.of(fleet, "bot")) as made:
        yield made


@pytest.fixture(scope="module")
def client(api):
    with Client(api.url, api.token) as made:
        yield made


@pytest.fixture
def box(client):
    with client.create_box() as made:
        yield made


def result(box, code):
    run = box.code(code)
    assert run.error is None, run.error.traceback
    return run.result


def test_tasks_live_on_between_calls(box):
    awaited = "import asyncio\nasync def answer(): return 42\ntask = asyncio.create_task(answer())"
    assert result(box, f"{awaited}\nawait task") == "42"
    ticking = """
async def tick():
    await go.wait()
    await asyncio.sleep(0.05)
    open("ticked", "w").close()
    display("late")
    exit()
go = asyncio.Event()
ticker = asyncio.create_task(tick())
"""
    result(box, ticking)
    assert result(box, "asyncio.run(answer()), go.set()") == "(42, None)"
    wait_for(lambda: box.run("test -e ticked").success)
    again = box.code("asyncio.get_event_loop().run_until_complete(answer()), ticker.done()")
    assert (again.result, again.displays) == ("(42, True)", [])

    failed = box.code("await asyncio.sleep(0)\n1 / 0").error
    assert "1 / 0" in failed.traceback and "asyncio/" not in failed.traceback
    with pytest.raises(FleetError, match="keeps its variables"):
        box.code("try: await asyncio.Event().wait()\nfinally: ended = True", timeout_s=1)
    assert result(box, "await asyncio.sleep(0)\nended") == "True"
    result(box, "asyncio.get_event_loop().close()")
    assert result(box, "await answer()") == "42"


def test_display(box):
    run = box.code("display([1, 2], 'a')\n1 + 1")
    assert (run.displays, run.result) == ([{"text/plain": "[1, 2]"}, {"text/plain": "'a'"}], "2")
    rich = """
class Rich:
    def __repr__(self): return "rich"
    def _repr_html_(self): return "<b>rich</b>"
    def _repr_jpeg_(self): return b"jpeg", {}
    def _repr_latex_(self): raise KeyError("k")
display(Rich, Rich())
display({"text/plain": "raw", "image/svg+xml": "<svg/>"}, raw=True)
display({"text/html": "x" * (9 << 20), "text/plain": "large"}, raw=True)
1 / 0
"""
    run = box.code(rich)
    assert run.error.type == "ZeroDivisionError" and len(run.displays) == 3
    assert run.displays[1]["text/html"] == "<b>rich</b>"
    images = [(each.media_type, each.data) for each in run.images]
    assert images == [("image/jpeg", b"jpeg"), ("image/svg+xml", b"<svg/>")]
    assert "_repr_latex_() failed" in run.stderr and "REFLEX_OUTPUT_MB" in run.stderr
    assert [each.data for each in box.code("Rich()").images] == [b"jpeg"]
    run = box.code("display([1]); 2", language="javascript")
    assert (run.displays, run.result) == ([{"text/plain": "[ 1 ]"}], "2")


@pytest.mark.parametrize(
    "code, printed",
    [
        ("print(1)\n!echo it\\'s \\( two\nprint(3)", "1\nit's ( two\n3\n"),
        ("for n in 1, 2:\r\n    !echo $n {n * 2} $USER\r\n", "1 2 user\n2 4 user\n"),
        ("!echo a b | awk '{print $2}'; echo {1,2} ${USER}", "b\n1 2 user\n"),
        ("lines = !seq 2; exit 3\nprint(lines, _exit_code)", "['1', '2'] 3\n"),
        ("def say(word):\n    !echo {word} \\\n  more\nsay('x')", "x more\n"),
        ("print('''\n!a''', (1\n!= 2))  # it's\n!echo b", "\n!a True\nb\n"),
    ],
)
def test_shell_lines(box, code, printed):
    run = box.code(code)
    assert (run.stdout, run.error, run.result) == (printed, None, None)
    assert "line 3" in box.code("!true \\\n true\n1 / 0").error.traceback


def test_plots_come_back_as_images(fleet, api, box, tmp_path):
    plots = """%matplotlib inline
import matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt
plt.figure(figsize=(1, 1)); plt.plot([1, 2]); plt.show()
plt.figure(figsize=(2, 1)); plt.bar(["a"], [1]); plt.savefig("bars.png")
"""
    first, second = box.code(plots).images
    assert first.data.startswith(PNG) and second.data.startswith(PNG) and first != second
    assert box.read("bars.png").startswith(PNG) and box.code("plt.get_fignums()").result == "[]"

    one = "figure = plt.figure(figsize=(1, 1)); figure.text(0, 0, 'x'); figure"
    results = api.code(f"{BOXES}/{box.id}", one)["results"]
    image = base64.b64decode(results["result"]["data"]["image/png"])
    assert image.startswith(PNG) and "displays" not in results

    def command(*words, **options):
        owner = {"REFLEX_TOKEN": api.token}
        return fleet.command("box", "code", box.id, *words, env=owner, **options)

    assert "--images" in command("display(figure)").stderr
    (tmp_path / "image-1.png").write_text("mine")
    said = command("display(figure, [1]); figure", "--images", tmp_path)
    assert said.stdout.splitlines()[1] == "[1]" and "image-3.png" in said.stderr
    saved = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    assert saved == [b"mine", image, image]
    command("ran = 1", "--images", tmp_path / "image-1.png", status=2)
    assert box.code("ran").error.type == "NameError"


def test_a_box_can_write_anywhere_and_only_for_itself(client, box):
    name = uuid.uuid4().hex
    folders = "", "/data/a", "/etc", "/var/log", "/usr/local/bin", "/usr/lib/python3/dist-packages"
    paths = [f"{folder}/{name}" for folder in folders]
    for path in paths:
        assert box.write(path, "x") == path
    assert box.run(["cat", *paths]).stdout == "x" * len(paths)
    changes = f"echo 127.0.0.1 {name} >>/etc/hosts; rm /usr/bin/yes; getent hosts {name}"
    assert name in box.run(changes).stdout and box.run("test ! -e /usr/bin/yes").success
    box.write("/usr/bin/seq", "#!/bin/sh\necho mine")
    assert box.run("seq 1").stdout == "mine\n"
    box.delete("/data")

    with client.create_box() as other:
        assert other.run(["ls", *paths]).stdout == ""
        assert other.run(f"seq 1; test -e /usr/bin/yes && ! grep {name} /etc/hosts").success
    assert not any(map(os.path.exists, paths)) and os.path.exists("/usr/bin/yes")


def test_what_it_writes_counts_against_one_limit(fleet, client):
    name = uuid.uuid4().hex
    fleet.command("box", "template", "create", name, "--memory", 128)
    with client.create_box(name) as box:
        fleet.command("box", "template", "delete", name)
        assert box.run("head -c 30M /dev/zero | tee /opt/a >/usr/a").success
        assert box.metrics()["memory_usage"] > 60
        assert "No space left" in box.run("head -c 9M /dev/zero >a").stderr


def test_the_vendors_options(fleet, api, client):
    def lines(*words):
        return fleet.lines("box", *words, env={"REFLEX_TOKEN": api.token}, status=0)

    made = [lines("create", "--provider", "gravix", "--region", "eu-west-1")[0] for _ in range(3)]
    assert lines("list", "--limit", 2) == made[:2] == client.boxes(limit=2)
    assert lines("list", "--limit", 5, "--offset", 2) == made[2:]
    assert len(lines("template", "list", "--limit", 1)) == 1
    assert "--limit" in fleet.command("box", "list", "--limit", 0, status=2).stderr
    assert "empty" in fleet.command("box", "create", "--region", "", status=2).stderr
    for each in made:
        lines("kill", each["sandbox_id"])


@needs_root
@pytest.mark.long
@pytest.mark.parametrize("has_mount_beneath", [False, True])
def test_the_hosts_private_files_stay_covered(new_fleet, tmp_path, has_mount_beneath):
    """The fleet has a mount namespace of its own, in which /usr has a file that names a mirror."""
    for folder in "upper/local/etc", "work":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "upper/local/etc/npmrc").write_text("hunter2")
    layers = f"lowerdir=/usr,upperdir={tmp_path}/upper,workdir={tmp_path}/work"
    mounts = f"mount -t overlay -o {layers} usr /usr"
    if has_mount_beneath:
        mounts += " && mount -t tmpfs none /usr/src"
    fleet = new_fleet(0)
    through = "unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "sh"
    fleet.command("up", "--slots", 1, through=through)
    box = fleet.one("box", "create")["sandbox_id"]
    tries = "cd /usr/local/etc; ls npmrc; rm npmrc; ln npmrc a; cat *; touch /opt/a /usr/a"
    done = fleet.one("box", "run", box, f"{tries}; ls /opt/a /usr/a")
    assert done["stdout"].split() == ["npmrc", "/opt/a", *["/usr/a"] * (not has_mount_beneath)]
