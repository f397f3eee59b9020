"""The check `static`: its rules on two plain folders, and its verdicts in a real fleet."""

import ast
import importlib
import json
import random
import shutil
import sys

import pytest

import sides
from repositories import CALC, CALCULATOR

static = importlib.import_module("reflex_cell.evidence.checks.static")
python = importlib.import_module("reflex_cell.evidence.static.python")
pruning = importlib.import_module("reflex_cell.evidence.static.pruning")
Budget = importlib.import_module("reflex_cell.evidence").Budget

BASE = {
    ".gitignore": "/*.py\n.vscode/*\n",
    "pkg/__init__.py": "from .core import run\n",
    "pkg/core.py": "def run():\n    return 1\n",
    "pkg/util.py": "import os\n\n\ndef helper():\n    x = 1\n    return os.sep * x\n",
    "tests/test_core.py": "import pkg\n",
}
CONFLICT = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n"


def judge(folder, old, new, **terms):
    """Returns the section, after replaying each of its findings."""
    with sides.case_of(folder, old, new, budget_s=120, **terms) as case:
        section = static.check(case, Budget(120))
        for finding in section.findings:
            replay = static.replay(case, json.loads(json.dumps(finding.witness)))
            assert replay.reproduces and f"line {finding.line}" in replay.after, replay
        return section


def places(section):
    return [f"{it.path}:{it.line}" for it in section.findings]


def function(*lines, head=""):
    return head + "def f(x):\n" + "".join(f"    {it}\n" for it in lines)


# Each is a new module of pkg, with the line and a part of the message of its one finding.
BROKEN = [
    ("def f(:\n", 1, "does not parse as Python"),
    ("x = 1\nreturn x\n", 2, "'return' outside function"),
    (f"x = 1\n{CONFLICT}", 2, "conflict marker"),
    (f'"""About.\n{CONFLICT}"""\n', 2, "conflict marker"),
    ("\ufeffx = 1\r\ny = nope\r\n", 2, "`nope` is not defined"),
    (function("return nope(x)"), 2, "`nope` is not defined where `f` uses it"),
    (function("return nope  # noqa"), 2, "`nope`"),
    (function("return nope", head="# flake8: noqa\n"), 3, "`nope`"),
    (function("try:", "    nope()", "except Exception:", "    pass"), 3, "`nope`"),
    (function("print(y)", "y = 2", head="y = 1\n"), 3, "`y`"),
    (function("y += 1"), 2, "`y`"),
    (function("try:", "    pass", "except OSError as e:", "    pass", "return e"), 6, "`e`"),
    (function("return unicode(x)"), 2, "`unicode`"),
    (function("return globals()['a'], nope"), 2, "`nope`"),
    ("class A:\n    n = 1\n\n    def f(self):\n        return n\n", 5, "`n`"),
    ("def f(x: Nope):\n    pass\n", 1, "`Nope`"),
    ("__all__ = ['nope']\n", 1, "`__all__` has `nope`"),
    (function("return join, helper, nope", head="from os.path import *\nfrom .util import *\n"),
     4, "`nope`"),
    (function("return a, nope", head="globals().update(a=1)\n"), 3, "`nope`"),
    ("import nope\nnope.go()\n", 1, "no module `nope`"),
    (function("import nope.sub"), 2, "no module `nope`"),
    (function("if x:", "    import nope"), 3, "no module `nope`"),
    (function("try:", "    import nope", "except KeyError:", "    pass"), 3, "no module `nope`"),
    (function("import json.nope"), 2, "no module `json.nope`"),
    (function("from os import sep, nope"), 2, "`os` has no `nope`"),
    (function("from .util import nope"), 2, "`pkg.util` has no `nope`"),
    (function("from .nope import a"), 2, "no module `pkg.nope`"),
    (function("from . import nope"), 2, "`pkg` has no `nope`"),
    (function("from pkg.util import x"), 2, "`pkg.util` has no `x`"),
    (function("return os.path.nope(x)", head="import os\n"), 3, "`os.path` has no `nope`"),
    (function("return m.nope", head="import math as m\n"), 3, "`math` has no `nope`"),
    (function("return util.nope()", head="from . import util\n"), 3, "`pkg.util` has no `nope`"),
]  # fmt: skip


def test_broken_python_is_found(tmp_path):
    cases = {f"pkg/m{number:02}.py": it for number, it in enumerate(BROKEN)}
    section = judge(tmp_path, BASE, {path: it[0] for path, it in cases.items()})
    found = [(cases[it.path][0], it.line) for it in section.findings]
    assert found == [it[:2] for it in BROKEN]
    for finding in section.findings:
        assert cases[finding.path][2] in finding.message


SOUND = [
    "",
    "import os.path, xml.dom.minidom\nos.path.join, xml.dom.minidom.parse, os.environ.nope\n",
    "from . import util, run\nfrom .util import helper, os\nfrom xml import sax\nutil.os.sep\n",
    "import winreg\n",
    "try:\n    import nope\nexcept ImportError:\n    import nada\nelse:\n    import nope.sub\n",
    "import contextlib\nwith contextlib.suppress(ImportError):\n    import nope\n",
    "import typing\nif typing.TYPE_CHECKING:\n    import nope\n    A = B\n",
    "import sys\nif sys.version_info >= (3, 99):\n    from os import nope\n",
    "import sys\nodd = sys.platform == 'vms'\nif odd:\n    import nope\n",
    "import sys\nif sys.version_info >= (3, 99):\n    newest\n",
    "if 'a' in globals():\n    a\n",
    "from os import *\nsep = sep * 2\ndef f(name=name):\n    return path, [1 for path in name]\n",
    function("if sys.platform != 'vms':", "    return", "import nope", head="import sys\n"),
    function("return hasattr(os, 'nope') and os.nope", head="import os\n"),
    function("os.startfile(x)", head="import os\n"),
    "import json\ndef f(json):\n    return json.nope\n",
    "def open_on_windows():\n    import nope\n",
    "import json\njson.extra = 1\njson.extra\n",
    "import pytest\npytest.importorskip('nope')\nimport nope\n",
    "import pytest\n@pytest.mark.skipif(True, reason='')\ndef test():\n    import nope\n",
    "import pytest\ndef test():\n    with pytest.raises(NameError):\n        nope\n",
    "def f(x: 'Nope', y: list['Nada']):\n    z: Nix = 1\n",
    "from __future__ import annotations\nimport os\ndef f(x: Nope) -> os.Nada:\n    pass\n",
    "try:\n    text = unicode\nexcept NameError:\n    text = str\n",
    function("return unicode(x) if PY2 else x", head="PY2 = False\n"),
    function("for it in x:", "    if it:", "        print(last)", "    last = it"),
    function("return table", head="table = 1\n") + "f(1)\ndel table\n",
    function("return late", head="late: int\n"),
    function("global late", "late = 1") + "def g():\n    return late\n",
    function("return a", head="for it in 'ab':\n    globals()[it] = 1\n"),
    function("globals()[x] = 1", "return a"),
    function("return nope", head="try:\n    from nada import *\nexcept ImportError:\n    pass\n"),
    "__all__ = ['lazy']\ndef __getattr__(name):\n    return 1\n",
    f'SAMPLE = """\n{CONFLICT}"""\n',
]


def test_sound_python_is_left_alone(tmp_path):
    files = {f"pkg/m{number}.py": it for number, it in enumerate(SOUND)}
    assert [(files[it.path], it.message) for it in judge(tmp_path, BASE, files).findings] == []


USES = function("return nope")
# Each has more files for the base, the change, and the places of its findings.
CHANGES = {
    "a fault moves down": ({"a.py": USES}, {"a.py": "x = 1\n" + USES}, []),
    "its function is renamed": ({"a.py": USES}, {"a.py": USES.replace("f(", "g(")}, []),
    "it moves to another file": ({"a.py": USES}, {"a.py": "", "b.py": USES}, []),
    "it spreads": ({"a.py": USES}, {"a.py": USES + USES.replace("f(", "g(")}, ["a.py:4"]),
    "the base vouches for it": (
        {"a.py": function("return nope  # noqa: E501, F821")},
        {"a.py": function("return nope  # noqa: E501, F821") + "def g():\n    nope, nada\n"},
        ["a.py:4"]),
    "the base vouches for its file": (
        {"a.py": "# flake8: noqa\n" + USES},
        {"a.py": "# flake8: noqa\n" + USES + USES.replace("f(", "g(")}, []),
    "the change tells the linter to ignore it": (
        {}, {".flake8": "[flake8]\nper-file-ignores = b.py:F821\n", "b.py": USES}, ["b.py:2"]),
    "a broken file moves": ({"a.py": "print 1\n"}, {"a.py": None, "b.py": "print 1\n"}, []),
    "Python 2 is edited": ({"a.py": "print 1\n"}, {"a.py": "print 2\n"}, []),
    "Python 2 is added": ({}, {"a.py": "#!/usr/bin/python2\nprint 2\n"}, []),
    "a script": ({}, {"bin/go": "#!/usr/bin/env python3\nnope\n"}, ["bin/go:2"]),
    "a test": ({}, {"tests/test_errors.py": USES}, ["tests/test_errors.py:2"]),
    "a fixture": ({}, {"tests/data/a.py": "(", "tests/bad.py": USES}, []),
    "a template": ({}, {"{{name}}/a.py": "import {{ name }}\n"}, []),
    "an untouched function loses its import": (
        {}, {"pkg/util.py": BASE["pkg/util.py"].replace("import os", "")}, ["pkg/util.py:6"]),
    "a star import goes": (
        {"a.py": function("x += 1", "return sep", head="from os import *\n")},
        {"a.py": function("x += 1", "return sep")}, ["a.py:3"]),
    "a builtin": ({"a.py": "import builtins\nbuiltins.nope = 1\n"}, {"b.py": USES}, []),
    "gettext": ({"a.py": "import gettext\ngettext.install('a')\n"}, {"b.py": "_('a')\n"}, []),
    "the linter knows": ({".flake8": "[flake8]\nbuiltins = a, nope\n"}, {"b.py": USES}, []),
    "a host's name": ({"p/a.py": "db.a()\n", "p/b.py": "db.b()\n"}, {"p/c.py": "db.c()\n"}, []),
    "the base imports it": ({"a.py": function("import nope")}, {"b.py": "import nope\n"}, []),
    "an extra": (
        {"pyproject.toml": "[project.optional-dependencies]\na = ['python-nope>=1']\n"},
        {"b.py": "import nope\nimport nop\n"}, ["b.py:2"]),
    "other environments": (
        {}, {"docs/conf.py": "import nope\ntags\n", "setup.py": "import nope\n"}, []),
    "a module named like a tool": ({}, {"pkg/dodo.py": "import nope\n"}, ["pkg/dodo.py:1"]),
    "a module of templates": (
        {"pkg/template/a.py": "'{{'\n"}, {"pkg/template/a.py": "'{{'\n("}, ["pkg/template/a.py:2"]),
    "another project, with a newer Python": (
        {"demo2/pyproject.toml": ""},
        {"demo2/src/a/__init__.py": "import nope\nclass A:\n    def f(self) -> A: ...\n"}, []),
    "a module gives way to an extra": (
        {"nope.py": "", "b.py": "import nope\n"},
        {"nope.py": None, "requirements-dev.txt": "nope\n"}, []),
    "a sibling": ({"t/lib.py": "a = 1\n"}, {"t/b.py": "from lib import a, b\n"}, ["t/b.py:1"]),
    "a path of its own": ({}, {"a.py": "import sys\nsys.path.append('/opt')\nimport nope\n"}, []),
    "an extension": ({"pkg/fast.pyx": ""}, {"pkg/a.py": "from . import fast\n"}, []),
    "a generated module": (
        {".gitignore": "pkg/_ver*.py\n"}, {"pkg/a.py": "from ._version import v\n"}, []),
    "a stub": (
        {"conftest.py": "import sys\nsys.modules['nope'] = sys\n"}, {"a.py": "import nope\n"}, []),
    "a lazy module": (
        {"a.py": "def __getattr__(name):\n    return 1\n"}, {"b.py": "from a import x\n"}, []),
    "a package that no longer loads": (
        {}, {"pkg/core.py": "from .util import nope\nrun = 1\n"}, ["pkg/core.py:1"]),
    "a package names its module": (
        {}, {"pkg/__init__.py": "from .core import run\ncore.run()\n1 / 0\n"}, []),
    "a module exits": ({"a.py": "import os\nos._exit(1)\n"}, {"b.py": "import a\na.os.x\n"}, []),
    "a name is renamed": (
        {"a.py": function("from pkg.util import (\nos,\nhelper)"),
         "b.py": "from pkg import util as u\nu.helper\n"},
        {"pkg/util.py": "import os\naid = 1\n"}, ["a.py:2", "b.py:2"]),
    "a name is renamed everywhere": (
        {"a.py": "from pkg.util import helper\n"},
        {"pkg/util.py": "aid = 1\n", "a.py": "from pkg.util import aid\n"}, []),
    "a name behind a star goes": (
        {"pkg/__init__.py": "from .util import *\n", "a.py": "from pkg import helper\n"},
        {"pkg/util.py": ""}, ["a.py:1"]),
    "a module goes": (
        {"pkg/a.py": function("from .util import helper"), "b.py": "import pkg.util\n"},
        {"pkg/util.py": None}, ["b.py:1", "pkg/a.py:2"]),
    "a top module goes": ({"one.py": "", "b.py": "import one\n"}, {"one.py": None}, ["b.py:1"]),
    "a module becomes a package": (
        {"b.py": "from pkg.util import helper\n"},
        {"pkg/util.py": None, "pkg/util/__init__.py": "helper = 1\n"}, []),
    "a move breaks a relative import": (
        {"pkg/a.py": "from .util import helper\n"},
        {"pkg/a.py": None, "pkg/sub/__init__.py": "", "pkg/sub/a.py": "from .util import helper\n"},
        ["pkg/sub/a.py:1"]),
}  # fmt: skip


@pytest.mark.parametrize("name", CHANGES)
def test_only_what_is_newly_broken_is_found(tmp_path, name):
    old, new, expected = CHANGES[name]
    section = judge(tmp_path, BASE | old, new)
    assert places(section) == expected, section


def test_pruning_hides_no_changed_line():
    lines = sides.Path(shutil.__file__).read_bytes().splitlines(keepends=True)
    whole = b"".join(lines[: ast.parse(b"".join(lines)).body[50].end_lineno])
    chance, tried = random.Random(1), 0
    while tried < 20:
        lines = whole.splitlines(keepends=True)
        del lines[chance.randrange(len(lines))]
        old, new = chance.sample([whole, b"".join(lines)], 2)
        if python._compile(b"".join(lines)):
            continue
        tried += 1
        cut = pruning.pruned(sides.File("a.py", old, new, False))
        assert len(cut.new) < len(new) and not python._compile(cut.new)
        assert cut.old != cut.new
        assert (cut.old.count(b"\n"), cut.new.count(b"\n")) == (old.count(b"\n"), new.count(b"\n"))


def test_a_first_version_is_new_throughout(tmp_path):
    section = judge(tmp_path, None, {"a.py": function("import nada", "return nope")})
    assert places(section) == ["a.py:2", "a.py:3"]


def test_the_repositorys_own_python_reads_the_syntax(tmp_path, monkeypatch):
    monkeypatch.setattr(python, "_OWN_PYTHON", sides.Path(sys.executable))
    monkeypatch.setattr(python, "_compile", lambda source: pytest.fail("the worker's was asked"))
    section = judge(tmp_path, BASE, {"a.py": "x = 1\n(\n", "b.py": "x = 1\n"})
    assert places(section) == ["a.py:2"]


# Each file has its old text, its new text, and the line of its finding, if it has one.
TEXTS = {
    "a.md": ("a\n", f"a\r\n{CONFLICT}".replace("\n", "\r\n"), 2),
    "b.md": ("a\n", "a\n>>>>>>> 1a2b3c4 (Mend it)\n", 2),
    "c.md": (CONFLICT, f"a\n{CONFLICT}", None),
    "d.md": (None, f"A conflict looks so:\n```\n{CONFLICT}```\n", None),
    "e.rst": (None, "Heading\n=======\nSection\n<<<<<<<\nAnother\n>>>>>>>\n", None),
    "f.txt": (None, "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n", None),
    "a.json": ("{}", '{\n"a": 1,\n"b" 2}', 3),
    "b.json": (None, '{"a": 1,}', 1),
    "c.json": ("{}", '\ufeff{"a": NaN,\r\n"b": "//"}\r\n', None),
    "d.json": ("{}", "\n", None),
    "e.json": ("{", "{{", None),
    "f.json": (None, '{"a": 1}\n{"a": 2}\n', None),
    "g.json": (None, '{"a": {{ a }}}', None),
    "h.json": ("// Why.\n{}", '// Why.\n{"a": [1,],}', None),
    "i.json": ("{}", "// Why.\n{}", 1),
    "j.json": (None, "[" * 100_000, None),
    "tsconfig.json": ("{}", '{/* Why. */ "a": "/*",}', None),
    "web/tsconfig.json": ("{}", '{/* Why.\n*/ "a" 1}', 2),
    "tests/expected.json": (None, "{", None),
    "a.yaml": ("a: 1\n", "a: 1\n b: 2\n", 2),
    "b.yaml": ("a: &x 1\nb: *x\n", "a: 1\nb: *x\n", 2),
    "c.yaml": (None, "\ufeffa: !Ref b\r\n---\r\n? [1]\r\n: !!python/name:a.b\r\n", None),
    "d.yaml": (None, "[" * 100_000, None),
    ".github/workflows/e.yml": (None, "a: ${{ b }}\n c: [\n", 2),
    "chart/templates/f.yaml": ("a: 1\n", "{{- if .Values.a }}\na: 1\n{{- end }}\n", None),
    "a.toml": ("a = 1\n", "a = 1\na = 2\n", 2),
    "b.toml": (None, "\ufeffa = 1\r\n", None),
    "c.toml": (None, "a = {\n  b = 1,\n}\n", None),
    "a.sh": ("true\n", "true\nfi\n", 2),
    "b.sh": (None, "case a in @(a|b)) true ;; esac\r\n", None),
    "c.sh": (None, "#!/bin/zsh\nfor a (1 2) print $a\n", None),
    "a.js": ("let a;\n", "let a;\nlet a;\n", 2),
    "b.js": (None, "import a from 'nope';\nawait a;\n", None),
    "c.js": (None, "import a from 'a';\n\nexport const b = (;\n", 3),
    "d.js": ("let a;\n", "let a = <b>c</b>;\n", None),
    "a.go": ("package a\n", "package a\nfunc f( {\n}\n", 2),
    "b.go": (None, "package a\nfunc   f() { }\n", None),
    "a.c": ("int f(void);\n", "int f(void)\n{\n    return 1 +;\n}\n", 3),
    "b.c": ("char *a;\n", 'char *a = "v" VERSION;\n', None),
    "c.c": (None, '#include "generated.h"\nthing f(;\n', None),
    "a.h": ("int a;\n", "int class;\n", None),
}


def test_other_files_are_read_by_their_own_parsers(tmp_path):
    old = {path: it[0] for path, it in TEXTS.items() if it[0] is not None}
    section = judge(tmp_path, old, {path: it[1] for path, it in TEXTS.items()})
    assert places(section) == [f"{path}:{it[2]}" for path, it in sorted(TEXTS.items()) if it[2]]
    skipped = {path for it in section.not_checked for path in it.split(": ")[0].split(", ")}
    assert skipped == {
        *"d.md e.json f.json g.json j.json tests/expected.json d.yaml c.toml c.sh d.js".split(),
        *"chart/templates/f.yaml b.c c.c".split(),
    }


@pytest.mark.parametrize(
    "program, path, sound, broken",
    [
        ("javac", "A.java", "class B { Nope n; }\n", "class B {\n int a = ; }\n"),
        ("g++", "a.cc", "template <class T> T f();\n", "int f()\n{ return 1 +; }\n"),
        ("rustfmt", "a.rs", "mod nope;\nfn   async_() {}\n", "fn f() {\n let = ; }\n"),
        ("ruby", "a.rb", "require 'nope'\n", "a = 1\nend\n"),
        ("php", "a.php", "<?php nope();\n", "<?php\n$a = ;\n"),
    ],
)
def test_a_parser_is_used_if_it_is_there(tmp_path, program, path, sound, broken):
    with sides.case_of(tmp_path, {path: sound}, {path: broken}) as case:
        section = static.check(case, Budget(120))
    if shutil.which(program):
        assert (places(section), section.not_checked) == ([f"{path}:2"], [])
    else:
        assert not section.findings and "has no parser" in section.skipped


def test_what_the_tests_build_is_not_compiled_twice(tmp_path):
    new = {"A.java": "class {", "a.swift": "let", "notes.txt": "{"}
    section = judge(tmp_path, {}, new, command=["mvn", "test"])
    assert not section.findings and section.evidence["left_to_build"] == ["A.java"]
    assert section.not_checked == ["a.swift: there is no parser for its language"]


def test_a_hang_or_a_lack_of_time_is_no_finding(tmp_path):
    old = {"a.py": "from os import *\nwhile True:\n    pass\n"}
    with sides.case_of(tmp_path, old, {"b.py": "from a import nope\n"}) as case:
        for seconds in (0, 0.4):
            section = static.check(case, Budget(seconds))
            assert not section.findings and "the time ran out" in section.not_checked[0]
        assert "the time ran out" in static.check(case, Budget(0)).skipped


@pytest.mark.parametrize(
    "new, expected",
    [
        ({"pkg/core.py": 'def run() -> int:\n    """Runs."""\n    return (1)  # One.\n'}, False),
        ({"README.md": "a", "tests/test_core.py": "import os\n"}, False),
        ({"pkg/util.py": BASE["pkg/util.py"].replace("* x", "* 2")}, True),
        ({"pkg/core.py": "("}, True),
        ({"pkg/sub/__init__.py": ""}, True),
        ({"requirements.txt": "a"}, True),
    ],
)
def test_it_says_whether_code_changes(tmp_path, new, expected):
    assert judge(tmp_path, BASE, new).evidence["changes_code"] is expected


def test_a_patch_that_passes_its_tests_is_rejected_for_what_it_breaks(new_repo, fleet):
    repository = new_repo(CALCULATOR | {"report.py": "from calc import LIMIT\n"})
    repository.commit({"calc.py": f"{CALC}LIMIT = 1\n"})
    unused = "def unused():\n    import nope, os\n    return os.path.nope, nada\n"
    patch = {"calc.py": CALC, "extra.py": unused, "a.json": "[", "a.sh": "fi\n", "a.lua": "("}
    judged = repository.submit(patch, "rejected")
    assert [(it["check"], it["path"], it["line"]) for it in judged["findings"]] == [
        ("static", "a.json", 1),
        ("static", "a.sh", 1),
        ("static", "extra.py", 2),
        ("static", "extra.py", 3),
        ("static", "extra.py", 3),
        ("static", "report.py", 1),
    ]
    assert any("a.lua" in it for it in judged["warnings"])
    assert fleet.one("replay", judged["id"], 6)["reproduces"]


def test_doctor_tries_the_libraries(fleet):
    states = {it["check"]: it["state"] for it in fleet.lines("doctor", status=0)}
    assert states["evidence"] == "ok"


@pytest.mark.parametrize(
    "test, statement, is_doubted",
    [
        ("extra is not None", "from nope import normalize", True),
        ("sys.platform == 'win32'", "import nope", True),
        ("extra is not None", "import extra.more", False),
        ("HAS_NOPE", "import nope", False),
        ("sys.platform == 'win32'", "import winreg", False),
        ("sys.version_info < (3,)", "import urllib2", False),
        ("extra is not None", "import declared", False),
        ("extra is not None", "with suppress(ImportError): import nope", False),
    ],
)
def test_a_test_of_the_environment_vouches_for_no_module(tmp_path, test, statement, is_doubted):
    head = "import sys\nfrom contextlib import suppress\nHAS_NOPE = False\n"
    head += "try:\n    import extra\nexcept ImportError:\n    extra = None\n"
    new = {"pkg/new.py": function(f"if {test}:", f"    {statement}", head=head)}
    section = judge(tmp_path, BASE | {"requirements.txt": "declared\n"}, new)
    assert not section.findings
    assert (section.doubt or "").startswith("pkg/new.py:10: `nope`") == is_doubted
    assert section.not_checked == [section.doubt] * is_doubted


def test_a_script_that_may_be_for_a_newer_python_is_a_doubt(tmp_path):
    old = BASE | {"benchmarks/a.py": "print(f'{len(str(1))}')\n"}
    section = judge(tmp_path, old, {"benchmarks/a.py": "print(f'{len(str(1)}')\n"})
    assert not section.findings and section.doubt.startswith("benchmarks/a.py:1: it does not parse")
