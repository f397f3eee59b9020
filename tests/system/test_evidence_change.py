"""What counts as changed, for `coverage` and for `behaviour`."""

import re

import pytest
import sides

from reflex_cell.evidence import Budget, change
from reflex_cell.evidence.checks import behaviour, coverage, special_cases
from reflex_cell.evidence.coverage import harmless
from reflex_cell.evidence.static.tree import Tree


def case_of(folder, files, **terms):
    """`<<old|new>>` stands for what each side has there."""
    old, new = (
        {path: re.sub(r"(?s)<<(.*?)\|(.*?)>>", side, it) for path, it in files.items()}
        for side in (r"\1", r"\2")
    )
    return sides.case_of(folder, old, new, budget_s=300, **terms)


RENAMED = "def <<_g|_h>>(n): return n\ndef f(n): return <<_g|_h>>(n)\n"
MOVED = "def f(n): return n + LIMIT\n"
HARMLESS = [
    ["def f(n):\n <<a|b>> = n * 2\n return <<a|b>>"],
    ["def f(n): raise ValueError(f'<<negatve|negative>>: {n}')"],
    ["def f(n): log.info('<<got|has got>> %d', n)"],
    ["from typing import cast\ndef f(n): return <<n|cast(int, n)>>"],
    ["<<def _dead(): return 1|>>"],
    [RENAMED],
    ["class C:\n def <<_g|_h>>(s): return 1\n def f(s): return s.<<_g|_h>>()"],
    [f"LIMIT = 1\n<<{MOVED}|from k import f>>", f"<<|LIMIT = 1\n{MOVED}>>"],
]
NOT_HARMLESS = [
    ["def f(n):\n<< if n < 0: raise ValueError('no')\n|>> return n"],
    ["def f(n): return <<n * 2|0>>"],
    ["def f(n): return <<1|True>>"],
    ["def f(n):\n a, b = n\n return <<a|b>>"],
    ["def f(<<a|b>>): return <<a|b>>"],
    ["def f(n):\n global a, b\n <<a|b>> = n"],
    ["a = b = 1\ndef f(n): return [<<a|b>> for <<a|b>> in n], <<a|b>>"],
    ["def f(n):\n <<a|b>> = n\n return locals()"],
    ["def f(n): raise <<ValueError|KeyError>>('no such n')"],
    ["def f(n): raise ValueError('not <<%s|%d>>' % n)"],
    ["def f(n): raise Refusal('<<not_found|gone>>')"],
    ["def f(n): return '<<a b|a c>>'"],
    ["from sql import cast\ndef f(n): return <<n|cast(int, n)>>"],
    ["<<def _check(n): assert n\n|>>def f(n): <<_check(n)|pass>>"],
    ["<<@register\ndef _hook(): return 1|>>"],
    ["class C(Base):\n x = 1\n<< def _hook(s): return 1|>>"],
    ["<<def _on_a(): return 1\n|>>def f(n): return globals()['_on_' + n]()"],
    [RENAMED, "from m import _g"],
    [RENAMED.replace("return n", "return <<n|-n>>")],
    [f"LIMIT = 1\n<<{MOVED}|from k import f>>", f"<<|LIMIT = 2\n{MOVED}>>"],
]


@pytest.mark.parametrize("sources", HARMLESS + NOT_HARMLESS)
def test_only_what_provably_does_the_same_is_harmless(tmp_path, sources):
    with case_of(tmp_path, dict(zip(["m.py", "k.py"], sources))) as case:
        keys = {it.key for it in case.functions}
        found = harmless.functions(case.modules, Tree(case.subject, Budget(60)))
    assert keys and found == (keys if sources in HARMLESS else set())


def test_moved_code_needs_no_test_but_is_still_compared(tmp_path):
    body = "def f(n):\n    if n > 5:\n        return n\n    return -n\n"
    files = {"m.py": f"<<{body}|from k import f>>", "k.py": f"<<|{body}>>"}
    files["test_m.py"] = "import m\ndef test_f():\n    assert m.f(1)\n"
    with case_of(tmp_path, files, checks=["coverage", "behaviour"]) as case:
        assert not coverage.check(case, Budget(60)).findings
        section = behaviour.check(case, Budget(60))
    assert section.summary.startswith("compared") and not section.findings + section.not_checked


def test_huge_numbers_and_long_chains_are_read(tmp_path):
    number, chain = "0x" + "f" * 4096, " + ".join("n" * 600)
    source = f"P = {number}\ndef f(n):\n    n = {chain} + <<1|2>>\n    return <<n|{number}>>\n"
    with case_of(tmp_path, {"m.py": source, "test_m.py": "import m\ndef test_m(): pass"}) as case:
        assert [it.name for it in change.read(case.subject.files[0]).functions] == ["f"]
        assert coverage.check(case, Budget(60)).evidence["missed"]


def test_many_edits_among_many_statements_are_told_apart():
    old = [f"A{n} = {n}" for n in range(3000)]
    new = [f"A{n} = {n + n % 2}" for n in (*range(1, 3000), 0)]
    module = change.read(sides.File("m.py", *("\n".join(it).encode() for it in (old, new)), False))
    assert module.names == {f"A{n}" for n in (0, *range(1, 3000, 2))}


READERS = """
__version__ = "1.<<0|1>>"
TABLE, RULES, i = {}, [], 0
for i in range(<<10|9>>):
    TABLE[i] = i
def _add(rule): RULES.append(rule)
def _irregular(word): _add(word)
<<_irregular("die")|>>
class Error(<<ValueError|Exception>>): pass
def of_table(): return TABLE
def of_rules(): return RULES
def of_class(): raise Error
def of_version(): return __version__
def of_its_own(i): return [].append(i)
"""


def test_a_change_outside_functions_reaches_their_readers(tmp_path):
    with case_of(tmp_path, {"m.py": READERS}) as case:
        assert [it.name for it in case.functions] == ["_add", "of_table", "of_rules", "of_class"]


SURFACE = """
import dataclasses, enum, time
<<import os|>>
@dataclasses.dataclass
class Options:
    retries: int = <<3|0>>
    started: float = <<time.time()|time.time() + 0>>
@dataclasses.dataclass<<(frozen=True)|>>
class Frozen: pass
@dataclasses.dataclass<<|(order=True)>>
class Gains<<(object)|(Exception)>>: pass
class Error(<<ValueError|Exception>>): pass
class Colour(enum.Enum):
    RED = <<1|2>>
class Pair:
    size = 2
<<    def __eq__(self, other): return True
|>>
<<OFFERED = 1|>>
UNREAD = <<1|2>>
"""


def test_what_a_public_surface_loses_is_found(tmp_path):
    files = {"p/__init__.py": "from p.m import Pair<<, Error|>>", "p/m.py": SURFACE}
    with case_of(tmp_path, files) as case:
        section = behaviour.check(case, Budget(60))
        assert all(behaviour.replay(case, it.witness).reproduces for it in section.findings[:2])
    lost = "Colour.RED Error Error Frozen OFFERED Options.retries Pair.__eq__"
    assert sorted(it.message.split()[0] for it in section.findings) == lost.split()
    assert any(it.startswith("UNREAD in p/m.py") for it in section.not_checked)


def test_special_cases_is_skipped_if_it_has_no_time(tmp_path):
    with case_of(tmp_path, {"m.py": "def f(n): return <<n|-n>>"}) as case:
        assert special_cases.check(case, Budget(0)).skipped
        assert not special_cases.check(case, Budget(60)).skipped
