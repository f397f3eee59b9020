"""The check `behaviour`, with real servers and forks but no fleet."""

import json
import random
import re
import subprocess
import sys
import textwrap

import pytest
import sides

from reflex_cell.evidence import Budget
from reflex_cell.evidence.behaviour import explanations, ready_test, shrinking, variation
from reflex_cell.evidence.behaviour.differences import Judge
from reflex_cell.evidence.calls import answers, calling, descriptions, literals
from reflex_cell.evidence.checks import behaviour
from reflex_cell.evidence.seeds import Seed

PRELUDE = """\
import asyncio, collections, contextlib, datetime, os, random, threading, time, uuid

class Refusal(ValueError): pass

class Box:
    def __init__(self, size=0): self._size = size
    @property
    def size(self): return self._size
"""


def patience():
    return Budget(120)


def module(functions, side):
    """`<<old|new>>` in a function's source stands for what each side has there."""
    text = "\n".join(textwrap.dedent(it) for it in functions)
    return PRELUDE + re.sub(r"<<(.*?)\|(.*?)>>", r"\1" if side == "old" else r"\2", text)


def case_of(folder, functions, old=(), new=(), **terms):
    old, new = dict(old), dict(new)
    old["m.py"], new["m.py"] = module(functions, "old"), module(functions, "new")
    return sides.case_of(folder, old, new, budget_s=300, **terms)


def numbered(rows):
    """Gives the function `f` of each row a name of its own."""
    return [[re.sub(r"\bf\(", f"f{n}(", it) for it in row] for n, row in enumerate(rows)]


def outcomes(top, tests):
    """Runs test files with pytest, and returns the set of their outcomes."""
    for number, test in enumerate(tests):
        (top / f"test_ready_{number}.py").write_text(test)
    command = [sys.executable, "-Bm", "pytest", "-rA", "--tb=no", "--continue-on-collection-errors"]
    command += ["-k", "has_changed", "--assert=plain"]
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    printed = subprocess.run(command, cwd=top, env=variables, capture_output=True, text=True).stdout
    found = dict(it[::-1] for it in re.findall(r"(?m)^(PASSED|FAILED|ERROR) (\w+)", printed))
    return {test: found.get(f"test_ready_{number}") for number, test in enumerate(tests)}


def assert_that_they_claim(case, tests):
    assert outcomes(case.subject.top("new"), tests) == dict.fromkeys(tests, "PASSED")
    assert outcomes(case.subject.top("old"), tests) == dict.fromkeys(tests, "FAILED")


# Each row has the source, the call, and what is said of each side.
DIFFERENT = [
    ("def f(x): return <<x|x + 1>>", "f(1)", "1", "2"),
    ("def f(x): return <<[x]|(x,)>>", "f(1)", "[1]", "(1,)"),
    ("def f(x): return <<0.5|float('nan')>>", "f(1)", "0.5", "nan"),
    (
        "def f(x): return {'id': uuid.uuid4().hex, 'n': <<1|2>>}",
        "f(1)",
        "{'id': '...', 'n': 1}",
        "{'id': '...', 'n': 2}",
    ),
    ("def f(x): return <<sorted|list>>(set(x))", "f([8, 1])", "[1, 8]", "[8, 1]"),
    ("def f(x): yield from range(<<x|x + 1>>)", "f(1)", "yields [0]", "yields [0, 1]"),
    ("def f(x):\n while True: yield <<0|x>>", "next(f(1))", "0", "1"),
    (
        "def f(x):\n yield 1\n <<raise Refusal|return>>",
        "f(1)",
        "yields [1], and then raises Refusal",
        "yields [1]",
    ),
    (
        "def f(x):\n yield 1\n <<return|raise Refusal>>",
        "f(1)",
        "yields [1]",
        "yields [1], and then raises Refusal",
    ),
    ("async def f(x):\n await asyncio.sleep(0)\n return <<1|2>>", "f(1)", "1", "2"),
    ("async def f(x): yield <<1|2>>", "f(1)", "yields [1]", "yields [2]"),
    ("<<|async >>def f(x): return 1", "f(1)", "1", "an awaitable of 1"),
    (
        "def f(x): <<sorted(x)|x.sort()>>",
        "f([2, 1])",
        "leaves argument_1[0] as 2",
        "leaves argument_1[0] as 1",
    ),
    ("def f(x): x._size = <<1|2>>", "b = Box()\nf(b)", "leaves b.size as 1", "leaves b.size as 2"),
    ("def f(x): return Box(<<1|2>>)", "f(1)", "result.size is 1", "result.size is 2"),
    (
        "def f(x):\n x._size = <<0|2>>\n raise Refusal",
        "f(Box())",
        "leaves argument_1.size as 0",
        "leaves argument_1.size as 2",
    ),
    (
        "def f(x):\n with open(x, 'w') as file: file.write(<<'ab'|'a'>>)",
        "f('out')",
        "writes {'out': 'ab'}",
        "writes {'out': 'a'}",
    ),
    ("def f(x): print(<<1|2>>)", "f(1)", "prints '1\\n'", "prints '2\\n'"),
    ("def f(x): <<raise ValueError|pass>>", "f(1)", "raises ValueError", "None"),
    ("def f(x): <<assert x|return 3>>", "f(0)", "raises AssertionError", "3"),
    ("def f(x): raise <<Refusal|ValueError>>", "f(1)", "raises Refusal", "raises ValueError"),
    ("def f(x): return <<1|x[0]>>", "f([])", "1", "raises IndexError('list index out of range')"),
    (
        "def f(<<x|>>): return 1",
        "f(1)",
        "1",
        "raises TypeError('f() takes 0 positional arguments but 1 was given')",
    ),
    (
        "def f(x):\n with contextlib.<<nullcontext()|suppress(LookupError)>>: return x['a']",
        "f({})",
        "raises KeyError(\"'a'\")",
        "None",
    ),
    (
        "def f(x):\n try: return x[0]\n except IndexError: <<raise|return 0>>",
        "f([])",
        "raises IndexError('list index out of range')",
        "0",
    ),
    (
        "def f(x):\n try: x[1]\n except IndexError: pass\n"
        " <<return x[0]|with contextlib.suppress(IndexError): return x[0]>>",
        "f([])",
        "raises IndexError('list index out of range')",
        "None",
    ),
    (
        "def f(x): <<uuid.UUID(x)|pass>>",
        "f('')",
        "raises ValueError('badly formed hexadecimal UUID string')",
        "None",
    ),
    (
        "def f(x): return datetime.date(2020, 1, <<1|2>>)",
        "f(1)",
        "datetime.date(2020, 1, 1)",
        "datetime.date(2020, 1, 2)",
    ),
]

ALIKE = [
    ("def f(x): return <<(x + 0.1) + 0.2|x + (0.1 + 0.2)>>", "f(0.3)"),
    ("def f(x): return [<<float('nan')|-float('nan')>>]", "f(1)"),
    ("def f(x): return <<{1: 1, 2: 2}|collections.OrderedDict({2: 2, 1: 1})>>", "f(1)"),
    ("def f(x): return list(<<set(x)|dict.fromkeys(x)>>)", "f([3, 1, 2])"),
    ("def f(x): return ','.join(<<{it for it in x}|sorted(x)>>)", "f('qwertyuiop')"),
    ("def f(x): return <<map(abs, x)|(abs(it) for it in x)>>", "f([-1])"),
    ("def f(x): return <<repr(object())|repr([object(), object()][1])>>", "f(1)"),
    ("def f(x): return <<__file__|str(__file__)>>", "f(1)"),
    ("def f(x): return <<time.time()|datetime.datetime.now().timestamp()>>", "f(1)"),
    ("def f(x): return <<random.random() < 0.5|random.random() > 0.5>>", "f(1)"),
    ("def f(x): return <<str(uuid.uuid4())|f'{uuid.uuid4()}'>>", "f(1)"),
    ("def f(x, at=<<os.urandom(4)|os.urandom(2 + 2)>>): return at", "f(1)"),
    ("def f(x): raise <<ValueError('no')|Refusal('never')>>", "f(1)"),
    ("def f(x): return <<x[0]|x[0] if x else None>>", "f([])"),
    ("def f(x): x.<<_cache|_memo>> = 1", "f(Box())"),
    ("def f(x): <<pass|x.extra = 1>>", "f(Box())"),
    ("def f(x): __import__('tempfile').mkstemp(<<|text=True>>)", "f(1)"),
    ("def f(x): time.sleep(<<600|900>>)", "f(1)"),
    ("async def f(x): await asyncio.sleep(<<600|900>>)", "f(1)"),
]


@pytest.mark.long
def test_what_is_a_difference_and_the_test_that_claims_it(tmp_path):
    rows = numbered(DIFFERENT)
    with case_of(tmp_path, [it[0] for it in rows]) as case:
        judge, tests = Judge(case), []
        for source, call, before, after in rows:
            found = judge.confirm(f"from m import *\n{call}", patience())
            assert found, source
            assert explanations.answers_of(found) == (before, after), source
            tests.append(ready_test.write(found, "f"))
        assert_that_they_claim(case, tests)


def test_what_is_no_difference(tmp_path):
    rows = numbered(ALIKE)
    with case_of(tmp_path, [it[0] for it in rows]) as case:
        judge = Judge(case)
        for source, call in rows:
            script = f"from m import *\n{call}"
            assert judge.run_fresh(script, patience())[1].kind in ("returned", "refused"), source
            assert not judge.confirm(script, patience()), source


def test_a_call_that_misbehaves_costs_only_its_own_answer(tmp_path):
    rows = numbered([
        ("def f():\n while True:\n  try: pass\n  except BaseException: pass", "f()", "timeout"),
        ("def f(): return sum(range(1 << 60))", "f()", "timeout"),
        ("def f():\n while True: print('x' * 9999)", "f()", "timeout"),
        ("def f(): threading.Event().wait()", "f()", "timeout"),
        ("def f(): os._exit(0)", "f()", "crashed"),
        ("def f(): return bytearray(1 << 32)", "f()", "memory"),
        ("def f(): os.remove(__file__)", "f()", "not_run"),
        ("def f(): open('m.py', 'w')", "f()", "not_run"),
        ("def f(): os.system('true')", "f()", "not_run"),
        ("def f(): open('note', 'x').close()", "f()", "returned"),
        ("def f(): open('note', 'x').close()", "f()", "returned"),
        ("def f(): return open('m.py').read(6)", "f()", "returned"),
        ("def f():\n x = []\n x += [x, x]\n return x * 9999", "f()", "returned"),
        ("def f(): raise Refusal", "x = f()\nx.y", "unbuilt"),
    ])
    with case_of(tmp_path, [it[0] for it in rows]) as case:
        scripts = [f"from m import *\n{it[1]}" for it in rows]
        found = case.caller("new").run(scripts, patience(), limit_s=0.1)
        assert [it.kind for it in found] == [it[2] for it in rows]
        files = {it.name: it.read_text() for it in case.subject.top("new").iterdir()}
        assert files == {"m.py": module([it[0] for it in rows], "new")}


def test_a_server_that_dies_or_runs_out_of_time_gives_no_answers(tmp_path):
    dying, endless = {"m.py": "import os\nos._exit(1)"}, {"m.py": "while True: pass"}
    with sides.case_of(tmp_path, dying, endless) as case:
        [(old, new)] = calling.run_both(case, ["import m\nm"], Budget(0.1))
        assert (old.kind, new.kind) == ("not_run", "not_run")


def test_a_difference_seen_as_the_budget_ends_is_confirmed_at_no_cost_to_it(tmp_path, monkeypatch):
    test = "from m import f\ndef test_it():\n    assert f(3)\n"
    old, new = ({"m.py": f"def f(n):\n    return n + {it}\n", "test_m.py": test} for it in (1, 2))
    now_s, without_noise = 0, Judge.without_noise

    def late(*arguments):
        nonlocal now_s
        now_s += 3
        return without_noise(*arguments)

    monkeypatch.setattr(Budget, "clock", lambda: now_s)
    monkeypatch.setattr(Judge, "without_noise", late)
    with sides.case_of(tmp_path, old, new, budget_s=2) as case:
        assert len(behaviour.check(case, case.budget.part(0.5)).findings) == 1
        assert now_s >= 3 and case.budget.left == 2


def random_json(chance, depth=0):
    words = ["list", "dict", "tuple", "set", "object", "value", "callable", "words", "bag", ".a", 2]
    if depth > 3 or chance.random() < 0.3:
        return chance.choice([*words, None, 1.5, {}, {".a": 1}])
    inner = [random_json(chance, depth + 1) for _ in range(chance.randrange(3))]
    return list(map(chance.choice, (words, [len(inner), "a", -1], [inner, {"str": inner}, "a"])))


def test_no_answer_that_a_fork_makes_up_breaks_the_job():
    chance = random.Random(1)
    for _ in range(2000):
        sent = [{"kind": "returned", "parts": {"result": random_json(chance)}} for _ in "ab"]
        key = chance.choice(["kind", "error", "ran", "cpu_s", "parts", "raised_at", *"unused" * 3])
        sent[0][key] = random_json(chance)
        a, b = (answers.read(json.dumps(it).encode(), {}) for it in sent)
        assert answers.same(a, a) and isinstance(a.shown, str)
        if blurred := answers.blur([a, b]):
            assert descriptions.show(blurred.parts.get("result"))
            assert answers.same(blurred, a)


def test_varied_scripts_parse_and_keep_their_types():
    script = "from m import f\nb = Box(3)\nb.put('é', 1.5)\nf(b, [1, 2], key={'a': (True, b'x')})"
    constants, chance, seen = variation.Constants([]), random.Random(1), set()
    for _ in range(500):
        seen.add(varied := variation.vary(script, constants, chance))
        *_, numbers, key = (it.value for it in literals.parse(varied).literals)
        assert {type(it) for it in numbers} <= {int} and {type(it) for it in key} <= {str}
    assert len(seen) > 200


def test_shrinking_drops_statements_and_arguments_and_simplifies_values():
    def still_holds(script):
        names = {"f": lambda items, text="", n=0: max(items) > 40 and "z" in text}
        try:
            exec(script.replace("f(", "result = f("), names)
        except (NameError, TypeError, ValueError):
            return False
        return names["result"]

    script = "a = 1\nb = [5, 700, 9]\nc = 3\nf(b, 'a lazy dog', n=12)"
    assert shrinking.shrink(script, still_holds, patience()) == "b = [41]\nf(b, 'z')"


def suite(*calls):
    tests = [f"def test_{n}():\n    {it}\n" for n, it in enumerate(calls)]
    return {"test_m.py": "\n".join(["import m\nfrom m import *\n", *tests])}


def blamed(section):
    return sorted(it.message.split()[0] for it in section.findings)


CARELESS = [
    "def boundary(n): return 'big' if n <<>|>=>> 4096 else 'small'",
    "def optional(items, reverse=False): return sorted(items<<, reverse=reverse|>>)",
    "def unchecked(n):\n <<if not isinstance(n, int): raise TypeError|pass>>\n return n",
    "def swallowing(a, b):\n try: return a // b\n except <<KeyError|Exception>>: return 0",
    "def adder(n): return lambda x: <<x + n|x - n>>",
    """
    def remembering(x, seen=<<None|[]>>):
        seen = [] if seen is None else seen
        seen += [x]
        return len(seen)
    """,
    "def <<removed|_removed>>(): pass",
    "def spinning(n):\n while n <<> 0|!= 0>>: n -= 1",
    """
    class Stack:
        def __init__(self): self._items = []
        def push(self, it): self._items.append(it)
        def top(self): return <<self._items[-1]|max(self._items)>>
    """,
    "def tidy(words): return <<[it.strip() for it in words]|list(map(str.strip, words))>>",
]


def test_careless_edits_are_found_shrunk_and_replayed(tmp_path):
    tests = suite(
        "assert boundary(7) == 'small'",
        "assert optional([2, 1]) == [1, 2]",
        "assert unchecked(5) == 5",
        "assert swallowing(6, 3) == 2",
        "assert adder(0)(1) == 1",
        "assert remembering(1) == 1",
        "spinning(3)",
        "s = Stack(); s.push(1); s.push(2); assert s.top() == 2",
        "assert tidy([' a']) == ['a']",
    )
    with case_of(tmp_path, CARELESS, tests) as case:
        section = behaviour.check(case, patience())
        names = "Stack.top adder boundary optional remembering removed spinning swallowing"
        assert blamed(section) == [*names.split(), "unchecked"]
        assert section.not_checked == []
        wanted = {"call": "boundary(4096)", "before": "'small'", "after": "'big'"}
        assert wanted in section.evidence["differences"]
        found = {it.message.split()[0]: it for it in section.findings}
        source = module(CARELESS, "new").split("\n")
        assert source[found["swallowing"].line - 1] == " except Exception: return 0"
        assert found.pop("spinning").witness["after"] == "does not finish"
        assert_that_they_claim(case, [it.test for it in found.values()])

        replay = behaviour.replay(case, found["boundary"].witness)
        assert (replay.reproduces, replay.before, replay.after) == (True, "'small'", "'big'")
        assert not behaviour.replay(case, {"call": "import m\nm.boundary(1)"}).reproduces


def test_what_a_call_leaves_in_private_state_or_in_a_file_is_read_back(tmp_path):
    functions = [
        """
        class Account:
            def __init__(self): self._sum = 0
            def add(self, n): <<self._sum += n|pass>>
            def total(self): return self._sum
        """,
        "_KNOWN = {}\ndef put(k, v): _KNOWN[k] = <<v|k>>\ndef get(k): return _KNOWN.get(k)",
        "def save(path, rows):\n with open(path, 'w') as it: it.writelines(rows<<|[:-1]>>)",
    ]
    tests = suite("Account().add(3)", "put('a', 1)")
    tests["test_m.py"] += "def test_file(tmp_path): save(tmp_path / 'rows', ['a', 'b'])\n"
    with case_of(tmp_path, functions, tests) as case:
        section = behaviour.check(case, patience())
        assert blamed(section) == ["Account.add", "put", "save"]
        assert_that_they_claim(case, [it.test for it in section.findings])


@pytest.mark.long
def test_a_claim_covers_only_the_functions_that_its_test_enters(tmp_path):
    functions = [
        "def mended(n): return <<n|abs(n)>>",
        "def caller(n): return mended(n) + (n <<>|>=>> 50)",
        "def wrapper(n): return <<[mended(n)]|list([mended(n)])>>",
        "def documented(n):\n '>>> documented(2)\\n4'\n return n * <<1|2>>",
        "def other(n): return <<n // 2|int(n / 2)>>",
        "def hidden(n): return <<n|-n>>",
        "def <<dropped|_dropped>>(): pass",
        "<<|def added(): return 1>>",
    ]
    calls = ["caller(1)", "wrapper(1)", "assert other(4) == 2", "hidden(0)", "documented(0)"]
    claiming = ["assert mended(-1) == 1", "assert added()", "assert not hasattr(m, 'dropped')"]
    # The old side cannot import the new file, so every test in it fails there.
    new = {"test_m.py": "from m import added\n" + suite(*calls, *claiming)["test_m.py"]}
    with case_of(tmp_path, functions, suite(*calls), new, claimed=["m.py::hidden"]) as case:
        section = behaviour.check(case, patience())
        assert blamed(section) == ["caller", "other"]
        wanted = {"call": "caller(50)", "before": "50", "after": "51"}
        assert wanted in section.evidence["differences"]
        assert {it["function"]: it["claimed_by"] for it in section.evidence["claimed"]} == {
            "m.py::mended": "test_m.py::test_5",
            "m.py::dropped": "test_m.py::test_7",
            "m.py::documented": "a doctest",
            "m.py::hidden": "a required test",
        }


def test_a_test_claims_only_the_edits_that_it_fails_without(tmp_path):
    functions = [
        "def price(n): return n * 5 if n > <<9|10>> else n * 6",
        "<<|def total(ns): return sum(map(price, ns))>>",
        "def inner(n<<|, by>>): return n * <<2|by>>",
        "def outer(n): return inner(n<<|, 3>>)",
        "LIMIT = <<10|11>>\ndef fits(n): return n < LIMIT",
        "UNITS = {'k': 1<<|, 'm': 2>>}\ndef unit(s): return UNITS.get(s)",
        "def units(): return <<sorted(UNITS)|sorted(UNITS.keys())>>",
        "def half(n): return n <<// 2|/ 2>>",
    ]
    calls = ["price(1)", "outer(1)", "fits(1)", "unit('k')", "units()", "half(2)"]
    claiming = ["assert total([1]) and fits(1)", "assert outer(1) == 3", "assert unit('m') == 2"]
    new = suite(*calls, *claiming)
    new["README.md"] = ">>> import m\n>>> m.total([m.half(2)]) == 6\nTrue"
    with case_of(tmp_path, functions, suite(*calls), new) as case:
        section = behaviour.check(case, patience())
        assert blamed(section) == ["fits", "half", "price"]
        claimed = {it["function"]: it["claimed_by"] for it in section.evidence["claimed"]}
        assert claimed["m.py::UNITS"] == "test_m.py::test_8"


@pytest.mark.parametrize("output, is_claimed", [(4, True), (2, False)])
def test_an_example_claims_if_only_the_new_version_gives_its_output(tmp_path, output, is_claimed):
    examples = [{"inputs": {"n": output // 2 if is_claimed else 1}, "output": output}]
    source = f"examples = {examples}\ndef run(n: int): return <<n + 1|n * 2>>"
    with case_of(tmp_path, [source]) as case:
        section = behaviour.check(case, patience())
        assert bool(section.evidence["claimed"]) == is_claimed != bool(section.findings)


def test_what_could_not_be_compared_is_never_passed(tmp_path):
    with sides.case_of(tmp_path / "first", None, {"m.py": "def run(n: int): return n"}) as case:
        assert "first version" in behaviour.check(case, patience()).skipped
    functions = ["def shell(n: int): return os.system('true') + <<n|n + 1>>"]
    with case_of(tmp_path / "none", functions) as case:
        section = behaviour.check(case, patience())
        assert section.skipped and not section.findings
        reason = "its call starts a process, which a varied call may not do"
        assert section.not_checked == [f"shell in m.py: {reason}"]


def test_a_difference_that_time_ran_out_on_is_a_doubt(tmp_path, monkeypatch):
    def run_out_of_time(*_):
        monkeypatch.setattr(Budget, "left", 0.0)

    with case_of(tmp_path, ["def f(n: int): return <<n|n + 1>>"]) as case:
        monkeypatch.setattr(Judge, "confirm", run_out_of_time)
        section = behaviour.check(case, patience())
    assert not section.findings and section.doubt.startswith("f answered differently")


@pytest.mark.parametrize(
    "source",
    [
        "<<import dropped|>>\ndef run(n: int): return <<dropped.f(n)|n>>",
        "def run(n: int):\n    <<import dropped|pass>>\n    return <<dropped.f(n)|n>>",
    ],
)
def test_a_reflex_whose_old_version_lacks_its_package_is_a_doubt(tmp_path, source):
    old, new = ({"reflexes/sandbox/r.py": module([source], it)} for it in ("old", "new"))
    with sides.case_of(tmp_path, old, new, budget_s=120) as case:
        assert "No module named 'dropped'" in behaviour.check(case, patience()).doubt


def test_a_reflex_may_log_otherwise_and_lose_a_helper_but_not_answer_otherwise(tmp_path):
    source = """
        def <<part|piece>>(n): return n
        def logged(n): print(<<1|2>>)
        def run(n: int):
            logged(n)
            return <<part|piece>>(n) <<>|>=>> 70
    """
    path = "reflexes/sandbox/r.py"
    old, new = ({path: module([source], it)} for it in ("old", "new"))
    with sides.case_of(tmp_path, old, new, budget_s=120) as case:
        section = behaviour.check(case, patience())
        [found] = section.evidence["differences"]
        assert re.fullmatch(r"run\((n=)?70\)", found["call"]) and blamed(section) == ["run"]


def test_a_changed_constant_is_seen_through_the_file_that_reads_it(tmp_path):
    reader = {"reader.py": "import m\ndef fee(n): return min(n, m.FEE_MAX)\n"}
    tests = {"test_m.py": "from reader import fee\ndef test(): assert fee(3) == 3\n"}
    with case_of(tmp_path, ["FEE_MAX = <<5|4>>"], reader | tests) as case:
        script = "from reader import fee\nfee(3)"
        case.seeds = [Seed(script, "test", None, frozenset(["m.py::FEE_MAX"]))]
        section = behaviour.check(case, patience())
        assert blamed(section) == ["FEE_MAX"]
        assert section.evidence["differences"] == [{"call": "fee(5)", "before": "5", "after": "4"}]


def test_a_path_in_either_tree_is_the_same_answer_on_both_sides(tmp_path):
    old, new = ({"m.py": f"def f(path):\n    return {it}\n"} for it in ("path", "str(path)"))
    with sides.case_of(tmp_path, old=old, new=new) as case:
        scripts = [f"from m import f\nf({str(case.subject.top(it))!r})" for it in ("old", "new")]
        for before, after in calling.run_both(case, scripts, Budget(60)):
            assert before.kind == "returned" and answers.same(before, after)
