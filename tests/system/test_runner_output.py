"""The readers of what test runners write, and the division into shards. These need no fleet."""

import importlib
import json
import random

import pytest
from outside import fresh_imports
from repositories import write


@pytest.fixture(scope="module")
def load():
    """Imports a module of the cell's by the end of its name, without the cell's built-in one."""
    with fresh_imports():
        yield lambda name: importlib.import_module(
            name if "." in name else f"reflex_cell.repository.runners.{name}"
        )


@pytest.fixture
def new_journal(load, tmp_path_factory):
    """Returns a journal to write, and a function that reads it as the command job does."""
    journals = []

    def make():
        path = tmp_path_factory.mktemp("journal") / "it"
        journals.append(load("reflex_runners.journal").Journal(str(path)))

        def read():
            session = load("journals").Session(path)
            session.follow(0)
            return session

        return journals[-1], read

    yield make
    for journal in journals:
        journal.close()


def brief(tests):
    return ", ".join(f"{test['name']} {test['outcome']}" for test in tests)


def damaged(chance, lines):
    """Returns the lines with a few of them dropped, repeated, moved or cut."""
    lines = list(lines)
    for _ in range(chance.randrange(1, 4)):
        line = chance.choice(lines)
        change = chance.choice([[], [line, line], [line[: chance.randrange(len(line) + 1)]]])
        place = chance.randrange(len(lines))
        lines[place : place + 1] = change
    return lines


TAP = {
    "a plan first": ("1..2\nok 1 - a\nnot ok 2 b\n", "a passed, b failed", None),
    "a plan last, and no numbers": ("ok\nnot ok\n1..2", "test 1 passed, test 2 failed", None),
    "as Windows saves it": ("\ufeff1..1\r\n\r\nok 1 - a\r\n", "a passed", None),
    "directives": (
        "1..3\nok 1 a # skipped: no db\nnot ok 2 b # TODO\nok 3 c \\# skip # time=2ms",
        "a skipped, b skipped, c # skip passed",
        None,
    ),
    "results inside a diagnostic": (
        "TAP version 13\nnot ok 1 a\n  ---\n  got: |\n    ok 2 b\n  ...\n1..1",
        "a failed",
        None,
    ),
    "subtests": ("1..1\n    ok 1 x\n    not ok 2 y\n    1..2\nnot ok 1 a", "a failed", None),
    "Node's subtests": (
        "TAP version 13\n    ok 1 x\n    1..1\nok 1 s\n  ---\n  type: 'suite'\n  ...\n"
        "1..1\n# suites 1",
        "s::x passed",
        None,
    ),
    "tape's groups": (
        "TAP version 13\n# sums\nok 1 equal\n\n1..1\n# tests 1\n# pass  1",
        "sums::equal passed",
        None,
    ),
    "three streams": (
        "ok 1 a\n1..1\nmake: next\n1..1\nok 1 b\nok 1 c\n1..1",
        "a passed, b passed, c passed",
        None,
    ),
    "too few": ("1..2\nok 1 a", "a passed", "it plans 2 tests, and has 1"),
    "too many": ("1..1\nok 1 a\nok 2 b", "a passed, b passed", "it plans 1 tests, and has 2"),
    "no plan": ("TAP version 14\nok 1 a", "a passed", "it ends after 1 tests, with no plan"),
    "a second stream with no plan": (
        "ok 1 a\n1..1\nnot ok 1 b",
        "a passed, b failed",
        "it ends after 1 tests, with no plan",
    ),
    "bailing out": ("1..1\nok 1 a\nBail out! no db", "a passed", "it stops with 'Bail out! no db'"),
    "go's lines are not TAP": ("ok  \texample.org/a\t0.1s\nok\n", "", None),
    "nor is a range": ("1..10\n", "", None),
}


@pytest.mark.parametrize("text, tests, flaw", TAP.values(), ids=TAP)
def test_tap(load, text, tests, flaw):
    found, flaws = load("tap").read(text)
    assert (brief(found), flaws) == (tests, [flaw] if flaw else [])


def test_tap_that_loses_or_gains_a_line_is_never_taken_as_whole(load):
    chance, tap = random.Random(1), load("tap")
    for _ in range(300):
        passes = [chance.random() < 0.8 for _ in range(chance.randrange(1, 8))]
        points = [f"{'' if it else 'not '}ok {n} - t{n}" for n, it in enumerate(passes, 1)]
        lines = ["TAP version 13", *points]
        lines.insert(chance.choice([1, len(lines)]), f"1..{len(points)}")
        noisy = [it for line in lines for it in (line, chance.choice(["", "# x", "okay", " ok"]))]
        tests, flaws = tap.read("\n".join(noisy))
        assert [test["outcome"] == "passed" for test in tests] == passes and not flaws
        place = lines.index(chance.choice(points))
        lines[place : place + 1] = chance.choice([[], [lines[place]] * 2])
        assert tap.read("\n".join(lines))[1], lines
        tap.read("\n".join(damaged(chance, chance.choice(list(TAP.values()))[0].split("\n") * 4)))


def go_events(package, *steps):
    """Each step is an action, a test and its output."""
    keys = ("Action", "Test", "Output")
    events = [{key: value for key, value in zip(keys, step) if value} for step in steps]
    return [json.dumps({"Time": "", "Package": package, **event}) for event in events]


GO = [
    *go_events(
        "m/a",
        ("run", "TestSum"),
        ("output", "TestSum", "=== RUN   TestSum\n"),
        ("run", "TestSum/odd"),
        ("output", "TestSum/odd", "    a_test.go:4: want 1\n"),
        ("output", "TestSum/odd", "--- FAIL: TestSum/odd (0.00s)\n"),
        ("fail", "TestSum/odd"),
        ("fail", "TestSum"),
        ("run", "TestLater"),
        ("skip", "TestLater"),
        ("run", "TestPanics"),
        ("output", "TestPanics", "panic: no\n"),
        ("output", "", "FAIL\tm/a\t0.1s\n"),
        ("fail",),
    ),
    *go_events(
        "m/b",
        ("run", "TestIt"),
        ("output", "TestIt", '{"Action":"pass","Package":"m/b","Test":"TestPrinted"}\n'),
        ("pass", "TestIt"),
        ("output", "", "PASS\n"),
        ("output", "", "ok  \tm/b\t0.1s\n"),
        ("pass",),
    ),
    *go_events("m/main", ("output", "", "no database\n"), ("fail",)),
    '{"ImportPath":"m/new [m/new.test]","Action":"build-output","Output":"x.go:3: undefined\\n"}',
    '{"Action":"fail","Package":"m/new","FailedBuild":"m/new [m/new.test]"}',
    "FAIL\tm/old [build failed]",
]


def test_gos_events(load, new_journal, capfd):
    journal, read = new_journal()
    events = load("reflex_runners.go").Events(journal, "brief")
    for line in ("# m/old [m/old.test]", "y.go:1: syntax error"):
        events.take_complaint(line)
    for line in GO:
        events.take(line)
    assert events.finish() is None and events.cut == {"m/a"}
    assert brief(read().tests()) == (
        "m/a::TestSum/odd failed, m/a::TestSum failed, m/a::TestLater skipped, "
        "m/a::TestPanics failed, m/b::TestIt passed, m/main error, m/new error, m/old error"
    )
    said = {test["name"]: test["detail"] for test in read().tests()}
    assert (said["m/main"], said["m/new"]) == ("no database", "x.go:3: undefined")
    assert "syntax error" in said["m/old"] and "panic: no" in said["m/a::TestPanics"]
    shown = capfd.readouterr().out
    assert shown.startswith(
        "--- FAIL: TestSum (0.00s)\n    --- FAIL: TestSum/odd (0.00s)\n"
        "        a_test.go:4: want 1\n"
    )
    assert "FAIL\tm/a\t0.1s\nok  \tm/b\t0.1s\n" in shown and "RUN" not in shown


def test_a_hanging_test_of_go_keeps_only_its_own_goroutine(load, new_journal, capfd):
    runner = "testing.tRunner(0xc0, 0x52)\n\t/go/testing.go:1446 +0x10b\n"
    dump = (
        "waiting\nSIGQUIT: quit\nPC=0x46 m=0 sigcode=0\n\n"
        f"goroutine 1 [chan receive]:\ntesting.(*T).Run(0xc0)\n\t/go/testing.go:1494\n{runner}\n"
        "goroutine 6 [sleep]:\nruntime.gopark(0x1?)\n\t/go/proc.go:363 +0xd6\n"
        f"m/a.TestWaits(0x0?)\n\t/repo/a_test.go:4 +0x25 fp=0xc0\n{runner}\n"
        "goroutine 2 [GC sweep wait]:\nruntime.bgsweep()\n\t/go/mgcsweep.go:278\n\nrax    0xca\n"
    )
    said = [("output", "TestWaits", line) for line in dump.splitlines(True)]
    journal, read = new_journal()
    events = load("reflex_runners.go").Events(journal, "plain")
    for line in go_events("m/a", ("run", "TestWaits"), *said, ("fail",)):
        events.take(line)
    own = "waiting\ngoroutine 6 [sleep]:\nm/a.TestWaits\n    /repo/a_test.go:4"
    assert read().tests()[0]["detail"].endswith(own) and "bgsweep" in capfd.readouterr().out


def test_damaged_events_of_go_make_up_no_pass(load, new_journal, capfd):
    chance, (journal, read) = random.Random(2), new_journal()
    for _ in range(200):
        events = load("reflex_runners.go").Events(journal, "plain")
        for line in damaged(chance, GO):
            events.take(line)
        events.finish()
    session = read()
    assert {it["name"] for it in session.tests() if it["outcome"] == "passed"} == {"m/b::TestIt"}
    assert session.unreadable and all("an event is damaged" in it for it in session.unreadable)


@pytest.mark.parametrize(
    "listed, log, status, expected",
    [
        (["a", "b", "c"], "ok a\nfailed: x\nok c b\nignored: y c", 101, "passed failed skipped"),
        (["a", "b"], "ok a", -6, "passed error"),
        (["a"], "ok a", 1, "passed error"),
        (None, "failed l.rs - f (line 20)\nok l.rs - f (line 3) - compile", 101, "passed failed"),
    ],
)
def test_the_log_of_rusts_harness(load, new_journal, listed, log, status, expected):
    journal, read = new_journal()
    reader = load("reflex_runners.libtest").Log(journal, "crate", listed)
    for line in log.split("\n"):
        reader.take_entry(line)
    reader.finish(status)
    session = read()
    assert [it["outcome"] for it in session.tests()] == expected.split() and not session.unreadable
    assert not any("line" in test["name"] for test in session.tests())


def test_ctests_lines_must_add_up(load):
    lines = (
        "Test project /b\n1/2 Test #1: a b ......   Passed    0.01 sec\n"
        "2/2 Test #2: c ........***Exception: SegFault  0.20 sec\n{}\n"
        "50% tests passed, 1 tests failed out of 2\n"
    )
    runner, tests, flaws = load("printed").read(lines.format(""), True)
    assert (runner, brief(tests), flaws) == ("ctest", "a b passed, c failed", [])
    for printed in ("3/3 Test #3: d ...   Passed  0.00 sec", "2/2 Test #2: c .   Passed  0.00 sec"):
        assert load("printed").read(lines.format(printed), True)[2]
    assert load("printed").read(lines.format(""), False)[2]


def test_what_maven_cannot_compile(load):
    line = "[ERROR] /sandbox/repo/src/A.java:[3,5] cannot find symbol\n"
    [error] = load("printed").not_compiled(f"[ERROR] COMPILATION ERROR :\n{line}{line}")
    assert (brief([error]), error["detail"]) == ("src/A.java error", "[3,5] cannot find symbol")


def test_any_line_of_a_journal_is_taken_or_makes_it_unreadable(load, tmp_path):
    chance = random.Random(3)
    test = {"name": "a", "outcome": "passed", "detail": None, "wall_ms": 1}
    odd = [None, True, -1, 1e999, 10**400, "", "x\0", [], [[]], {}, {"name": 1}]
    events = [
        {"runner": "go", "started": 1, "resumes": False},
        {"lane": "1", "running": "a", "pid": 9, "child": "", "signal": 3},
        {"unit": "a", "tests": [test], "replaces": True},
        {"ended": 2, "why_unfinished": None},
    ]
    session = load("journals").Session(tmp_path)
    for _ in range(2000):
        event = dict(chance.choice(events))
        event[chance.choice(list(event))] = chance.choice(odd)
        if chance.random() < 0.3:
            event = {"unit": "a", "tests": [test | {chance.choice(list(test)): chance.choice(odd)}]}
        session.take(json.dumps(event).encode()[: chance.choice([None, None, 20])])
        for it in session.tests()[-1:]:
            assert isinstance(it["name"], str) and it["outcome"] == "passed"
            assert isinstance(it["detail"], (str, type(None))) and 0 <= it.get("wall_ms", 0) < 2
    assert len(session.unreadable) > 1000


@pytest.mark.parametrize(
    "in_file, left",
    [
        ("cart adds passed, Cart::cart sums failed", ""),
        ("m/a::TestIt/odd_one passed, adds passed, new passed", "new passed"),
        ("adds failed, sums failed, TestIt/odd_one passed", "adds failed"),
        ("Java::adds passed, Java::pays passed", "Java::adds passed, Java::pays passed"),
    ],
)
def test_a_junit_file_adds_only_what_the_journals_lack(load, in_file, left):
    def tests(text):
        return [dict(zip(("name", "outcome"), it.rsplit(" ", 1))) for it in text.split(", ")]

    known = tests("a.js::cart::adds passed, a.js::cart::sums failed, m/a::TestIt/odd_one passed")
    assert brief(load("repeats").Known(known).others_among(tests(in_file))) == left


def test_each_test_is_in_one_share_and_a_class_is_in_one(load):
    chance, shards = random.Random(4), load("reflex_runners.shards")
    for _ in range(200):
        owners = ["", "", "A::", "B::", "B::Inner::"]
        names = [
            f"f{chance.randrange(3)}.py::{chance.choice(owners)}t{n}{chance.choice(['', '[a::b]'])}"
            for n in range(chance.randrange(30))
        ]
        durations = {name: chance.expovariate(0.01) for name in names if chance.random() < 0.7}
        count = chance.randrange(1, 6)
        shares = shards.split(names, durations, count)
        assert sorted(name for share in shares for name in share) == sorted(names)
        assert shares == shards.split(names[::-1], durations, count) and (shares[0] or not names)
        for owner in (f"f{n}.py::{it}::" for n in range(3) for it in "AB"):
            assert sum(any(it.startswith(owner) for it in share) for share in shares) <= 1


@pytest.mark.parametrize(
    "command, can_be_split",
    [
        *[(it, True) for it in ("python -m pytest", "go test ./...", "cargo +nightly test")],
        *[(it, True) for it in ("npm test", "make check", "sh ci/run.sh", "make -C web")],
        *[(it, False) for it in ("npm run lint", "mvn test", "prove", "sh notes.sh", "go vet")],
    ],
)
def test_which_commands_can_be_split(load, tmp_path, monkeypatch, command, can_be_split):
    scripts = {"test": "npm run unit", "unit": "c8 mocha", "lint": "eslint ."}
    files = {
        "package.json": "\ufeff" + json.dumps({"scripts": scripts}),
        "Makefile": "check:\n\tsh ci/run.sh\n",
        "ci/run.sh": "exec node --no-warnings --test\r\n",
        "web/Makefile": "all:\n\t$(GO) test ./...\n",
        "notes.sh": "# Not pytest.\nsh notes.sh\n",
    }
    write(tmp_path, files)
    monkeypatch.setattr(load("shardable"), "TOP", tmp_path)
    assert (load("shardable").why_no_shards(command.split()) is None) == can_be_split
