"""The coverage reports of other languages: how they are read, and what a verdict makes of them."""

import importlib
import random
import subprocess

import pytest

import sides
from repositories import write

coverage_files = importlib.import_module("reflex_cell.repository.coverage_files")
reported_lines = importlib.import_module("reflex_cell.evidence.coverage.reported_lines")

SOURCES = ["web/src/a.js", "index.js", "src/a.c", "m/src/main/java/p/A.java", "go/sub/a.go", "a.py"]
COBERTURA = """<?xml version='1.0'?>
<!DOCTYPE coverage SYSTEM 'coverage-04.dtd'>
<coverage line-rate="0.5"><sources><source>TOP/src</source></sources><packages><package name="">
<classes><class name="a_c" filename="a.c"><lines>
<line number="1" hits="10"/><line number="3" hits="0"/>
</lines></class></classes></package></packages></coverage>"""
JACOCO = """<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd">
<report><package name="p"><class name="p/A" sourcefilename="A.java"/><sourcefile name="A.java">
<line nr="1" mi="0" ci="3"/><line nr="3" mi="2" ci="0"/></sourcefile></package></report>"""
GO = "mode: set\nx.org/m/sub/a.go:1.2,1.9 1 1\nx.org/m/sub/a.go:3.2,3.9 1 0\n"
LINES = {1: True, 3: False}


def lcov(name, rows="DA:1,2\nDA:3,0,sum\n"):
    return f"TN:\nSF:{name}\nFN:1,f\n{rows}end_of_record\n"


def gathered(top, reports):
    tree = dict.fromkeys(SOURCES, "") | {"go/go.mod": "module x.org/m\n"}
    write(top, tree | {"node_modules/x/index.js": ""})
    write(top, {path: text.replace("TOP", str(top)).encode() for path, text in reports.items()})
    return coverage_files.gather(top, list(reports), lambda: tree)


@pytest.mark.parametrize(
    "reports, expected",
    [
        ({"lcov.info": lcov("TOP/web/src/a.js")}, {"web/src/a.js": LINES}),
        ({"web/coverage/lcov.info": lcov("src/a.js")}, {"web/src/a.js": LINES}),
        ({"a.lcov": "\ufeff" + lcov("./index.js").replace("\n", "\r\n")}, {"index.js": LINES}),
        ({"build/coverage.xml": COBERTURA}, {"src/a.c": LINES}),
        ({"m/target/site/jacoco.xml": JACOCO}, {"m/src/main/java/p/A.java": LINES}),
        ({"cover.out": GO}, {"go/sub/a.go": LINES}),
        (
            {"a.info": lcov("index.js"), "b.info": lcov("index.js", "DA:1,0\nDA:3,1\n")},
            {"index.js": {1: True, 3: True}},
        ),
        ({"a.info": lcov("node_modules/x/index.js") + lcov("/other/index.js") + lcov("a.py")}, {}),
        ({"coverage.xml": COBERTURA[:-9], "results.xml": "<testsuite/>", "a.out": "\x7fELF"}, {}),
    ],
)
def test_a_report_is_read_with_the_trees_paths(tmp_path, reports, expected):
    lines = gathered(tmp_path, reports)
    assert lines == expected == coverage_files.decode(coverage_files.encode(lines))


def test_a_damaged_report_gives_only_the_trees_files(tmp_path):
    chance, read = random.Random(1), 0
    for _ in range(100):
        text = list(chance.choice([COBERTURA, JACOCO, GO, lcov("index.js")]))
        for _ in range(3):
            text[chance.randrange(len(text))] = chance.choice(["", "\0", "/", "9" * 5000, "²", "<"])
        lines = gathered(tmp_path, {"coverage.xml": "".join(text)})
        assert set(lines) <= set(SOURCES)
        read += bool(lines)
    assert read


def test_gos_own_profile_is_read(tmp_path):
    source = "package m\n\nfunc F(a int) int {\n\tif a > 0 {\n\t\treturn 1\n\t}\n\treturn 2\n}\n"
    test = 'package m\n\nimport "testing"\n\nfunc TestF(t *testing.T) { F(1) }\n'
    tree = {"go.mod": "module example.org/m\n", "a.go": source, "a_test.go": test}
    write(tmp_path, tree)
    command = "go test -vet=off -coverpkg=./... -coverprofile=cover.out ./...".split()
    subprocess.run(command, cwd=tmp_path, check=True)
    lines = coverage_files.gather(tmp_path, ["cover.out"], lambda: tree)["a.go"]
    assert (lines[5], lines[7]) == (True, False)


def test_only_changed_code_counts():
    old = b"a();\nb();\nif (c) {\n  d('//');\n}\n"
    new = b"a( ); // Why.\r\n/* b();\n*/\nif (c) {\n  d('//x');\n} else {\n  e();\n}\n"
    files = [sides.File("a.js", old, new, False), sides.File("a.test.js", None, new, True)]
    reports = {
        side: coverage_files.encode({"a.js": {it: it < 6 for it in range(1, 9)}})
        for side in ("old", "new")
    }
    reported = reported_lines.measure(files, reports)
    assert reported.executable == {
        "old": [("a.js", 2), ("a.js", 4)],
        "new": [("a.js", 5), ("a.js", 7)],
    }
    assert (reported.missed, reported.not_checked) == ({"old": [], "new": [("a.js", 7)]}, [])


def test_what_no_report_has_is_not_checked():
    files = [sides.File(it, None, b"a()\n", False) for it in ("a.go", "b.js", "c.md", "d.py")]
    reported = reported_lines.measure(files, {"old": None, "new": lcov("a.js").encode()})
    go, javascript = reported.not_checked
    assert go.startswith("a.go: ") and "-coverprofile" in go
    assert javascript.startswith("b.js: not in the tests' coverage report")


LIBRARY = "exports.sign = (a) => {\n  if (a < 0) {\n    return -1;\n  }\n  return 1;\n};\n"
NODE = {
    "reflex.yaml": "test: node --test --experimental-test-coverage --test-reporter=lcov "
    "--test-reporter-destination=lcov.info\n",
    "sign.js": LIBRARY,
    "sign.test.js": "require('node:test')('sign', () => { require('./sign').sign(1); });\n",
}


def check_of(judged, name):
    return next(it for it in judged["checks"] if it["name"] == name)


def test_a_verdict_has_the_lines_that_node_did_not_run(new_repo):
    repository = new_repo(NODE, scrutiny="standard")
    judged = repository.submit({"sign.js": LIBRARY.replace("-1", "-2")}, "awaiting_approval")
    coverage = check_of(judged, "coverage")
    assert coverage["verdict"] == "waiting"
    assert coverage["evidence"]["missed"] == [{"path": "sign.js", "line": 3}]
