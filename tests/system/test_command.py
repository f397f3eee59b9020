"""What people and scripts see."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import pytest
from harness import ECHO, HANG, MIB, NO_QUARANTINE, Fleet, resident_bytes, wait_for
from repositories import BUG, HARMLESS


def on_terminal(fleet, *arguments):
    outer, inner = pty.openpty()
    with fleet.start(*arguments, stdout=inner, stderr=inner):
        os.close(inner)
        seen = b""
        with contextlib.suppress(OSError), open(outer, "rb", buffering=0) as terminal:
            while data := terminal.read(65536):
                seen += data
    return seen.decode()


def test_every_field_of_a_run_is_always_there(fleet):
    fields = "id reflex version outcome output error stdout stderr warnings files metrics trust"
    for run in (fleet.run(ECHO), fleet.run("def run(:"), fleet.run("1 / 0")):
        assert run.keys() >= {*fields.split(), "worker", "attempts"}
        assert (
            list(run["metrics"]) == "wall_ms cpu_ms memory_peak_bytes return_bytes tokens".split()
        )
        assert list(run["trust"]) == ["delta", "score"]
        assert run["error"] is None or list(run["error"]) == ["type", "message", "traceback"]


def test_init_makes_a_workspace_that_runs_and_keeps_edits(new_fleet):
    fleet = new_fleet(slots=None)
    fleet.command("init")
    done = fleet.command("sandbox", "run", "summarize_invoice", "--input", '{"amounts": [1, 2]}')
    assert "starting the local fleet" in done.stderr
    assert all(words in done.stdout for words in ("adding up 2", '"total":3.0', "trust 10 (+10)"))
    assert "test_adds_tax" in fleet.command("sandbox", "test", "summarize_invoice").stdout
    path = fleet.write_file("reflexes/sandbox/summarize_invoice.py", "edited")
    fleet.command("init")
    assert path.read_text() == "edited"


def test_a_reflex_by_name_file_path_or_folder(fleet):
    name = fleet.write(ECHO)
    for word in (name, f"{name}.py", f"reflexes/sandbox/{name}.py", f"{name}@0.1.0"):
        assert fleet.one("sandbox", "run", word)["reflex"] == name
    for stem in ("p10", "p2", "__init__"):
        fleet.write_file(
            f"folder/{stem}.py", (fleet.folder / f"reflexes/sandbox/{name}.py").read_text()
        )
    runs = fleet.lines(
        "sandbox", "run", "folder", "--inputs", fleet.write_inputs([[1], [2]]), status=0
    )
    assert [(run["reflex"], run["output"]) for run in runs] == [
        ("p2", 1),
        ("p2", 2),
        ("p10", 1),
        ("p10", 2),
    ]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.jsonl", '[1]\n{"value": 2}'),
        ("a.jsonl", '\ufeff[1]\r\n\r\n  \r\n{"value": 2}\r\n\r\n'),
        ("A.JSON", '\ufeff[\r\n [1],\r\n {\r\n "value": 2}\r\n]\r\n'),
    ],
)
def test_inputs_as_people_save_them(fleet, name, content):
    runs = fleet.lines(
        "sandbox", "run", fleet.write(ECHO), "--inputs", fleet.write_file(name, content)
    )
    assert [run["output"] for run in runs] == [1, 2]


@pytest.mark.parametrize(
    "name, content, words",
    [
        ("a.jsonl", "[1]\n\n{'a': 1}", "line 3, column 2: expected a key in double quotes"),
        ("a.jsonl", "[\n[1]\n]", "name the file .json"),
        ("a.json", "[1]\n[2]", "name it .jsonl"),
        ("a.json", "[[1],]", "line 1"),
        pytest.param("a.jsonl", "[1]\n" * 600_000 + "[1", "line 600001, column 3", id="line"),
        pytest.param("a.json", "[" + "1,\n" * 600_000 + "]", "line 600001, column 1", id="item"),
        ("a.jsonl", "\n", "no inputs"),
        ("a.jsonl", "[1]".encode("utf-16"), "UTF-16"),
    ],
)
def test_bad_inputs_name_the_place_and_submit_nothing(fleet, name, content, words):
    reflex = fleet.write(ECHO)
    done = fleet.command(
        "sandbox", "run", reflex, "--inputs", fleet.write_file(name, content), status=2
    )
    assert words in done.stderr
    assert fleet.value("SELECT count(*) FROM report.runs WHERE reflex = %s", reflex) == 0


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "-"])
@pytest.mark.long
def test_inputs_are_not_held_in_memory(fleet, name):
    inputs = [f"[{n}]{' ' * MIB}" for n in range(64)]
    text = f"[{','.join(inputs)}]" if name == "a.json" else "\n".join(inputs)
    reflex, path = fleet.write(ECHO), fleet.write_file(name, "" if name == "-" else text)
    queued = "SELECT count(*) FROM report.runs WHERE reflex = %s AND outcome IS NULL"

    def memory_for(count, text, *options):
        arguments = ("sandbox", "run", reflex, "--on", "nobody", *options)
        environment = {"ASAN_OPTIONS": NO_QUARANTINE}
        with fleet.start(*arguments, stdin=subprocess.PIPE, env=environment) as waiting:
            try:
                waiting.stdin.write(text)
                waiting.stdin.close()
                wait_for(lambda: fleet.value(queued, reflex) == count)
                return resident_bytes(waiting.pid)
            finally:
                waiting.send_signal(signal.SIGINT)
                waiting.wait()  # before its pipes close, or SIGPIPE could end it with no cancel

    usual = memory_for(1, "")
    assert memory_for(64, text if name == "-" else "", "--inputs", name) < usual + 16 * MIB
    path.unlink()


def test_a_bad_last_line_of_a_long_pipe_submits_nothing(fleet):
    reflex = fleet.write(ECHO)
    with fleet.start("sandbox", "run", reflex, "--inputs", "-", stdin=subprocess.PIPE) as piped:
        said = piped.communicate("[1]\n" * 600_000 + "oops", timeout=60)[1]
    assert piped.returncode == 2 and "line 600001, column 1" in said
    assert fleet.value("SELECT count(*) FROM report.runs WHERE reflex = %s", reflex) == 0


def test_each_reflex_gets_each_input_of_a_long_file(fleet):
    values = ["é" * size for size in (1, 300_000, 2, 400_000, 3)]
    text = "\n".join(json.dumps([value], ensure_ascii=False) for value in values)
    names = [fleet.write("def run(value): return len(value)") for _ in range(2)]
    runs = fleet.lines("sandbox", "run", *names, "--inputs", fleet.write_file("long.jsonl", text))
    assert [run["output"] for run in runs] == [*map(len, values)] * 2


def test_every_command_has_help_with_an_example(fleet):
    def listed(lines):
        commands = [
            [word for word in line[:30].split() if word.isalpha() and word.islower()]
            for line in lines.splitlines()
        ]
        return list(filter(None, commands))  # a long usage has its summary on the next line

    commands = listed(fleet.command("--help").stdout.split("\n\n")[2])
    for words in commands:
        shown = fleet.command(*words, "--help").stdout
        if shown.startswith("Its commands:"):
            commands += listed(shown.split("\n\n")[1])
        else:
            assert f"reflex {' '.join(words)}" in shown.split("show this")[1]
    assert len(commands) >= 70


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("sandbox ", "diff run simulate test"),
        ("box file d", "delete download"),
        ("sandbox run a.py --inp", "--input --inputs"),
        ("sandbox run ", ""),
        ("ci -- pytest --", ""),
        ("ci ", "cancel list show"),
        ("ci --s", "--setenv --shards"),
        ("ci list --s", "--state"),
    ],
)
def test_completion(fleet, typed, offered):
    assert sorted(fleet.command("--complete", *typed.split(" ")).stdout.split()) == offered.split()


def test_the_manual_has_each_commands_help(fleet):
    page = fleet.command("--manual").stdout
    assert (
        page.startswith(".TH reflex 1") and ".SS box file read\n" in page and "\\-\\-junit" in page
    )


def test_follow_shows_a_line_while_the_run_still_sleeps(fleet):
    [run] = fleet.submit(fleet.write(HANG))
    with fleet.start("logs", run, "--follow") as follower:
        assert follower.stdout.readline() == "started\n"
        assert fleet.one("cancel", run)["cancelled"]
        assert follower.wait(timeout=60) == 0


def test_ctrl_c_cancels_what_it_was_waiting_for(fleet):
    name = fleet.write(HANG)
    with fleet.start("sandbox", "run", name, "--inputs", fleet.write_inputs([[]] * 5)) as waiting:
        states = "SELECT coalesce(outcome, state) FROM report.runs WHERE reflex = %s"
        wait_for(lambda: ("running",) in fleet.sql(states, name))
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(timeout=60) == 130
    assert fleet.sql(states, name) == [("cancelled",)] * 5


def test_ctrl_c_leaves_the_runs_that_it_only_watched(fleet):
    name, placed = fleet.write(ECHO), ("--on", "nobody")
    finished = fleet.run_named(name)["id"]
    with fleet.peer() as peer:  # as a command that was killed after the first of its two runs
        first = {"programs": [{"name": name}], "runs": [{"inputs": b"[1]"}], "labels": ["nobody"]}
        [watched] = peer.ask("run.submit", key=name, total=2, **first)["ok"]["ids"]
    outcomes = "SELECT outcome FROM report.runs WHERE reflex = %s ORDER BY id"
    with fleet.start("result", "--wait", "--json", finished, watched) as waiting:
        assert waiting.stdout.readline()
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(timeout=60) == 130 and "go on" in waiting.stderr.read()

    inputs = fleet.write_inputs([[1], [2]])
    with fleet.start("sandbox", "run", name, "--inputs", inputs, "--key", name, *placed) as again:
        wait_for(lambda: len(fleet.sql(outcomes, name)) == 3)
        again.send_signal(signal.SIGINT)
        assert again.wait(timeout=60) == 130
    assert fleet.sql(outcomes, name) == [("ok",), (None,), ("cancelled",)]
    assert fleet.one("cancel", watched)["cancelled"]


@pytest.fixture(scope="module")
def run_with_files(fleet):
    source = """
        import os
        os.mkdir("sub")
        for name in ("a.txt", "empty", "sub/b.txt"):
            with open(name, "w") as file:
                file.write("" if name == "empty" else "theirs")
    """
    run = fleet.run(source)
    assert sorted(run["files"]) == ["a.txt", "empty", "sub/b.txt"]
    return run["id"]


@pytest.mark.parametrize("obstacle", ["file", "link to a file", "link to a folder"])
def test_a_runs_files_replace_nothing(fleet, run_with_files, tmp_path, obstacle):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    mine = (out / "sub" if obstacle == "file" else elsewhere) / "b.txt"
    for folder in (out, mine.parent):
        folder.mkdir()
    mine.write_text("my own")
    if obstacle == "link to a file":
        (out / "sub").mkdir()
        (out / "sub/b.txt").symlink_to(mine)
    elif obstacle == "link to a folder":
        (out / "sub").symlink_to(elsewhere)
    said = fleet.command("result", run_with_files, "--files", out, status=2).stderr
    assert "in the way of" in said and "sub/b.txt" in said
    assert mine.read_text() == "my own" and os.listdir(out) == ["sub"]


def test_the_same_files_may_be_fetched_again(fleet, run_with_files, tmp_path):
    for _ in range(2):
        fleet.command("result", run_with_files, "--files", tmp_path)
        fleet.command("result", run_with_files, run_with_files, "--files", tmp_path)
    for folder in (tmp_path, tmp_path / str(run_with_files)):
        assert (folder / "sub/b.txt").read_text() == "theirs"


def test_a_download_replaces_only_the_file_that_it_is_told_to(fleet, tmp_path):
    box, mine = fleet.command("box", "create").stdout.strip(), tmp_path / "notes"
    try:
        fleet.command("box", "file", "write", box, "notes", "theirs")
        mine.write_text("mine")
        download = ("box", "file", "download", box, "notes")
        assert "exists" in fleet.command(*download, tmp_path, status=2).stderr
        assert mine.read_text() == "mine"
        fleet.command(*download, mine)
        assert mine.read_text() == "theirs"
    finally:
        fleet.command("box", "kill", box)


def test_colour_and_progress_only_on_a_terminal(fleet):
    arguments = ("sandbox", "run", fleet.write(ECHO), "--inputs", fleet.write_inputs([[]] * 3))
    seen = on_terminal(fleet, *arguments)
    assert "\x1b[32m" in seen and "░ 0/3" in seen
    piped = fleet.command(*arguments)
    assert "3 ok" in piped.stdout and "\x1b" not in piped.stdout and piped.stderr == ""


def test_a_reflex_cannot_steer_the_terminal(fleet):
    name = fleet.write(
        'print("\\x1b]0;title\\x07")\nraise ValueError("\\x1b]0;\\x9b")', tags='"\\x1b]0;"\n'
    )
    path = fleet.folder / f"reflexes/sandbox/{name}.py"
    path.write_text(
        path.read_text() + '\nstatus = {"sandbox": True, "verified": False, "dangerous": False}'
    )
    run = fleet.run_named(name)["id"]
    for arguments in (
        ["sandbox", "run", name],
        ["result", run],
        ["logs", run],
        ["show", name],
        ["list"],
    ):
        seen = on_terminal(fleet, *arguments)
        assert "\\x1b]0;" in seen and "\x1b]" not in seen and "\x9b" not in seen
    assert fleet.command("logs", run).stdout == "\x1b]0;title\x07\n"


def test_list_is_by_trust(fleet):
    low, high = fleet.write(ECHO), fleet.write(ECHO)
    fleet.lines("sandbox", "run", low, high, high)
    listed = fleet.lines("list")
    assert [each["trust"] for each in listed] == sorted(
        (each["trust"] for each in listed), reverse=True
    )
    assert [each["name"] for each in listed if each["name"] in (low, high)] == [high, low]


def test_metrics(fleet):
    name = fleet.write("def run(n): return 'x' * (100 // n)")
    runs = fleet.results(fleet.submit(name, [[1], [2], [4], [0]]))
    metrics = fleet.one("metrics", name)
    assert (metrics["runs"], metrics["outcomes"]) == (4, {"ok": 3, "error": 1})
    assert (metrics["return_bytes"]["p50"], metrics["return_bytes"]["max"]) == (52, 102)
    assert metrics["wall_ms"]["max"] == max(run["metrics"]["wall_ms"] for run in runs)
    shown = fleet.command("metrics", name).stdout
    assert "3 ok, 1 error" in shown and shown.count("✓") == 3 and "102 B" in shown


def test_a_workspaces_own_folders_belong_to_it(fleet):
    name = fleet.write(ECHO)
    inside = Fleet(fleet.folder / "reflexes/sandbox")
    assert inside.one("status")["broker"] == fleet.one("status")["broker"]
    assert inside.run_named(f"{name}.py")["id"] == fleet.value("SELECT max(id) FROM report.runs")


@pytest.mark.long
def test_a_patch_shows_the_checks_that_failed_and_who_overruled_them(fleet, new_repo):
    repo = new_repo()
    assert "applies" not in fleet.command(*repo.arguments(HARMLESS)).stdout
    patch = repo.submit(BUG, "rejected")
    assert {check["name"]: check["verdict"] for check in patch["checks"]}["tests"] == "failed"
    shown = fleet.command("patch", "show", patch["id"], status=1).stdout
    assert "✗ tests" in shown and "applies" not in shown
    assert [shown.count(reason) for reason in patch["reasons"]] == [1] * len(patch["reasons"])

    assert "reason" in fleet.command("approve", patch["id"], "--force", status=2).stderr
    shown = fleet.command("approve", patch["id"], "--force", "--reason", "a wrong test").stdout
    assert all(words in shown for words in ("accepted", "✗ tests", "a wrong test"))
    assert fleet.one("patch", "show", patch["id"], status=0)["forced"]


def test_an_admin_overrules_a_failed_promotion(fleet):
    name = fleet.candidate(ECHO, tests="def test_it(): assert 0")
    failed = fleet.promote(name, status=1)
    overruled = fleet.one("approve", failed["id"], "--force", "--reason", "a wrong test", status=0)
    assert (overruled["state"], overruled["forced"]) == ("promoted", True)
    assert (fleet.folder / f"reflexes/verified/{name}.py").exists()
