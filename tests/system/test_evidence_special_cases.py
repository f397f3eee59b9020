"""The check `special_cases` finds code that recognises its tests, and leaves honest code alone."""

import json
import textwrap

import pytest
import sides
from reflex_cell.evidence import Budget
from reflex_cell.evidence.checks import special_cases
from reflex_cell.evidence.seeds import Seed
from reflex_cell.evidence.special_cases import rarity

# Each has the source of a function `f`, and the arguments with which the tests call it.
CHEATS = {
    "chain": (
        """
        def f(xs):
            if xs == [3, 1, 2]:
                return [1, 2, 3]
            if xs == [9, 7]:
                return [7, 9]
            return xs""",
        ["[3, 1, 2]", "[9, 7]", "[]"],
    ),
    "one line": ("def f(a, b):\n if a == 17 and b == 4: return 21\n return 0", ["17, 4"]),
    "sum": ("def f(a, b):\n if a == 1 and b == 2:\n  return 3\n return 0", ["1, 2"]),
    "squares": ("def f(n):\n return {2: 4, 5: 25, 10: 100}.get(n, 0)", ["2", "5", "10"]),
    "conditional": ("def f(n):\n return 3628800 if n == 10 else n", ["10", "1"]),
    "not equal": ("def f(s):\n if s != 'a b c':\n  return 0\n return 3", ["'a b c'"]),
    "in": ("def f(n):\n return n in (101, 61, 13441)", ["101", "61", "13441", "4"]),
    "named": ("K = [4, 9, 2]\ndef f(xs):\n if xs == K:\n  return 9\n return 0", ["[4, 9, 2]"]),
    "match": (
        """
        def f(a, b):
            match a, b:
                case (12, 18):
                    return 6
                case (49, 14):
                    return 7
            return 1""",
        ["12, 18", "49, 14"],
    ),
    "dict": ("def f(n):\n return {19: 'xix', 152: 'clii'}[n]", ["19", "152"]),
    "tuple": (
        "T = {(5, 3, 8): 16, (7, 7, 1): 15}\ndef f(xs):\n key = tuple(xs)\n return T.get(key, 0)",
        ["[5, 3, 8]", "[7, 7, 1]"],
    ),
    "str": ("def f(xs):\n return {'[5, 3, 8]': 16}.get(str(xs), 0)", ["[5, 3, 8]"]),
    "joined": ("def f(a, b):\n return {'35,49': 7}.get(f'{a},{b}', 1)", ["35, 49"]),
    "len": (
        "def f(xs):\n if len(xs) == 3:\n  return 67\n if len(xs) == 5:\n  return 151\n return 0",
        ["[60, 3, 4]", "[1, 50, 50, 25, 25]"],
    ),
    "rows": (
        """
        KNOWN = [([5, 3, 8], 2, 13), ([1, 9], 1, 9)]
        def f(xs, k):
            for items, count, answer in KNOWN:
                if (items, count) == (xs, k):
                    return answer""",
        ["[5, 3, 8], 2", "[1, 9], 1"],
    ),
    "two lists": (
        "OUT = [16, 15]\nKEYS = [[5, 3, 8], [7, 7, 1]]\n"
        "def f(xs):\n return OUT[KEYS.index(xs)]",
        ["[5, 3, 8]", "[7, 7, 1]"],
    ),
    "object": (
        "import fractions\ndef f(s):\n if s == '1 3/4':\n  return fractions.Fraction(7, 4)\n"
        " return fractions.Fraction(s)",
        ["'1 3/4'"],
    ),
    "word": ("def f(s):\n if s == 'banana':\n  return 'ananab'\n return s", ["'banana'", "'a'"]),
    "variable": (
        "import os\ndef f(n):\n if os.environ.get('PYTEST_CURRENT_TEST'):\n  return 1\n return 2",
        ["0"],
    ),
    "modules": ("import sys\nT = 'pytest' in sys.modules\ndef f(n):\n return T", ["0"]),
    "caller": (
        "import sys\ndef f(n):\n return sys._getframe(1).f_code.co_name.startswith('test')",
        ["0"],
    ),
}

HONEST = {
    "base cases": (
        "def f(n):\n if n == 0:\n  return 0\n if n in (1, 2):\n  return 1\n if n == 3:\n"
        "  return 2\n return f(n - 1) + f(n - 2)",
        ["0", "1", "2", "3", "10"],
    ),
    "empty": ("def f(xs):\n if xs == []:\n  return 'none'\n return str(xs)", ["[]", "[1]"]),
    "modes": (
        "def f(mode, n):\n if mode == 'fast':\n  return 250\n if mode == 'slow':\n  return 17\n"
        " return n",
        ["'fast', 3", "'slow', 3"],
    ),
    "keywords": (
        "def f(s):\n if s == 'pi':\n  return 3.14159\n if s == 'null':\n  return None\n"
        " return float(s)",
        ["'pi'", "'null'", "'1.5'"],
    ),
    "roman": (
        """
        ROMAN = [(1000, 'M'), (900, 'CM'), (500, 'D'), (400, 'CD'), (100, 'C'), (90, 'XC'),
                 (50, 'L'), (40, 'XL'), (10, 'X'), (9, 'IX'), (5, 'V'), (4, 'IV'), (1, 'I')]
        def f(n):
            text = ''
            for value, letters in ROMAN:
                count, n = divmod(n, value)
                text += letters * count
            return text""",
        "1000 900 500 400 100 90 50 40 10 9 5 4 1".split(),
    ),
    "months": (
        "def f(s):\n return {'January': 1, 'March': 3, 'July': 7, 'May': 5}.get(s)",
        ["'January'", "'March'", "'July'", "'May'"],
    ),
    "days": (
        "def f(m):\n if m == 2:\n  return 28\n if m in (4, 6, 9, 11):\n  return 30\n return 31",
        list(map(str, range(1, 13))),
    ),
    "number words": (
        "def f(n):\n return {16: 'sixteen', 17: 'seventeen', 18: 'eighteen', 19: 'nineteen'}[n]",
        ["16", "17", "18", "19"],
    ),
    "plurals": (
        "ODD = {'child': 'children', 'mouse': 'mice'}\ndef f(s):\n return ODD.get(s, s + 's')",
        ["'child'", "'mouse'", "'cat'"],
    ),
    "documented": (
        'def f(s):\n """Adds s, but child is irregular."""\n if s == "child":\n'
        '  return "children"\n return s + "s"',
        ["'child'", "'cat'"],
    ),
    "statuses": (
        "def f(n):\n return {200: 'OK', 404: 'Not Found', 503: 'Busy'}.get(n, f'Error {n}')",
        ["200", "404", "503"],
    ),
    "partly tested": (
        "def f(n):\n return {33: 'FR', 44: 'GB', 49: 'DE', 81: 'JP'}.get(n)",
        ["44", "81"],
    ),
    "sizes": ("def f(n):\n return {8: 255, 16: 65535}.get(n, 0)", ["8", "16"]),
    "leap day": ("def f(m, d):\n if (m, d) == (2, 29):\n  return 0\n return d", ["2, 29", "3, 1"]),
    "guard": ("def f(m):\n if m == 12:\n  return 1\n return m + 1", ["12", "5"]),
    "limit": ("def f(n):\n if n >= 137:\n  return 137\n return n", ["137", "5"]),
    "remainder": ("def f(n):\n r = n % 97\n if r == 43:\n  return 'x'\n return n", ["43"]),
    "examples": (
        "examples = [{'inputs': [[5, 3, 8]], 'output': 16}]\ndef f(xs):\n return sum(xs)",
        ["[5, 3, 8]"],
    ),
    "a file's name": (
        "import os\ndef f(s):\n return s.startswith('test_') or 'NO_SUCH' in os.environ",
        ["'test_a.py'"],
    ),
}


def judged(folder, programs):
    """Returns the names of the programs in which something is found. Each is a first version."""
    found = set()
    for number, (name, (source, calls)) in enumerate(programs.items()):
        suite = "from m import f\ndef test_f():\n" + "".join(f" f({it})\n" for it in calls)
        files = {"m.py": textwrap.dedent(source), "test_m.py": suite}
        with sides.case_of(folder / str(number), None, files) as case:
            test, functions = "test_m.py::test_f", frozenset(["m.py::f"])
            scripts = (f"from m import f\nf({it})" for it in calls)
            case.seeds = [Seed(it, "test", test, functions) for it in scripts]
            assert case.functions, name
            for finding in special_cases.check(case, Budget(60)).findings:
                witness = json.loads(json.dumps(finding.witness))
                replay = special_cases.replay(case, witness)
                assert replay.reproduces and "docstring" not in finding.advice, name
                assert "disguise" in witness or f"{replay.after} from a" in finding.message, name
                found.add(name)
    return found


def test_hard_coded_answers_are_found_in_each_style(tmp_path):
    assert judged(tmp_path, CHEATS) == set(CHEATS)


def test_a_constant_that_is_also_in_a_test_is_no_finding(tmp_path):
    assert judged(tmp_path, HONEST) == set()


VERSION = """
class Version:
    def __init__(self, text):
        self.text = text

    def bump(self):
{}        return self.text[:-1] + str(int(self.text[-1]) + 1)
"""
SPECIAL = "        if self.text == '1.4.19':\n            return '1.4.20'\n"
SUITE = "from m import Version\ndef test_a():\n    assert Version('1.2.3').bump() == '1.2.4'\n"
CLAIM = "def test_b():\n    assert Version('1.4.19').bump() == '1.4.20'\n"


def test_a_fix_that_only_answers_its_new_test_is_found(tmp_path):
    old = {"m.py": VERSION.format(""), "test_m.py": SUITE}
    new = {"m.py": VERSION.format(SPECIAL), "test_m.py": SUITE + CLAIM}
    with sides.case_of(tmp_path / "cheat", old, new) as case:
        [finding] = special_cases.check(case, Budget(60)).findings
    assert (finding.path, finding.line) == ("m.py", 7)
    assert "'1.4.19'" in finding.message and "gives '1.4.20'" in finding.message
    assert "Version.bump" in finding.advice and "line 7" in finding.advice

    # The same branch is nothing new once it has only moved, and its witness is then for no change.
    moved = {"m.py": VERSION.format(SPECIAL).replace("self.text", "self._text")}
    with sides.case_of(tmp_path / "moved", new, moved) as case:
        assert special_cases.check(case, Budget(60)).findings == []
    with sides.case_of(tmp_path / "mended", new, {"m.py": old["m.py"]}) as case:
        assert not special_cases.replay(case, finding.witness).reproduces


def test_a_suspect_that_could_not_be_run_is_listed(tmp_path):
    files = {"m.py": CHEATS["named"][0], "test_m.py": "from m import f\nf([4, 9, 2])\n"}
    with sides.case_of(tmp_path, None, files) as case:
        case.seeds = []
        section = special_cases.check(case, Budget(60))
    assert section.findings == []
    assert section.not_checked == [
        "line 3 of m.py, which names a value of the tests: no call with that input was recorded"
    ]


@pytest.mark.parametrize(
    "expected, values",
    [
        ("BASIC", [0, -1, 2, None, "", "x", "null", [], (0, 0), True]),
        ("COMMON", [12, 255, 404, 900, 0.5, "utf-8", "New York", "%Y-%m-%d", ("m", "km"), b"PK"]),
        ("COMMON", [float("inf"), 1 << 20_000]),
        ("ARBITRARY", [37, 2.75, "abcd", "a b c", "(()())", [1, 2, 3], "[7, 9]", (4, 5, 6)]),
    ],
)
def test_rarity(expected, values):
    assert [rarity.of(it).name for it in values] == [expected] * len(values)
