"""The files that a reflex declares are part of its version, wherever that goes."""

import hashlib
import textwrap
import uuid
import zipfile

import httpx
import pytest
from harness import MIB, TAGS
from reflex_fleet import Client

PRICE = """
    import csv, pathlib
    from helpers import convert
    files = ["helpers.py", "data/rates.csv", "data/table.bin"]
    classification = "trusted"
    examples = [{"inputs": {"amount": 10, "currency": "EUR"}, "output": 20}]

    def run(amount: int, currency: str):
        assert len((pathlib.Path(__file__).parent / "data/table.bin").read_bytes()) == 25600
        with open("data/rates.csv") as file:
            return convert(amount, dict(csv.reader(file))[currency])
"""
HELPERS = "def convert(amount, rate):\n    return amount * int(rate)\n"
RATES = "EUR,2\nGBP,3\n"
TABLE = bytes(range(256)) * 100
SUITE = """
    import helpers
    def test_it():
        assert run(1, "EUR") == helpers.convert(1, "2") == 2
"""


def put(fleet, files):
    for path, content in files.items():
        fleet.write_file(f"reflexes/sandbox/{path}", content)


def elsewhere(fleet, source, files):
    """Writes a reflex and its files into a folder of their own, and returns the reflex's path."""
    name = f"r_{uuid.uuid4().hex[:12]}"
    for path, content in files.items():
        fleet.write_file(f"{name}/{path}", content)
    return fleet.write_file(f"{name}/{name}.py", TAGS + textwrap.dedent(source))


@pytest.mark.long
def test_a_version_keeps_its_files_from_the_sandbox_to_a_restored_backup(new_fleet):
    fleet = new_fleet(REFLEX_SCRUTINY="", REFLEX_EVIDENCE_BUDGET_S=60, THREAT_INTENSITY=1)
    first = {"helpers.py": HELPERS, "data/rates.csv": RATES, "data/table.bin": TABLE}
    put(fleet, first)
    fleet.candidate(PRICE, SUITE, "price")
    verified = fleet.folder / "reflexes/verified/price.files"

    def in_production(on=fleet):
        return on.one("run", "price", "--input", '[1, "GBP"]')["output"]

    run = fleet.run_named("price", [1, "GBP"])
    assert (run["output"], run["warnings"], run["files"]) == (3, [], []), run["error"]
    assert fleet.one("show", "price")["files"] == sorted(first)
    assert "10 of 10" in fleet.promote("price", status=0)["coverage"]["detail"]
    assert (verified / "data/table.bin").read_bytes() == TABLE
    assert in_production() == 3
    assert fleet.run_named("price", [1, "GBP"])["version"] == "1.0.0"

    # A change to the data alone is a new version, whose new answer no test claims.
    fleet.command("edit", "price")
    put(fleet, {"data/rates.csv": RATES.replace("3", "4")})
    waiting = fleet.promote("price", status=3)
    assert waiting["behaviour"]["verdict"] == "waiting", waiting["stages"]
    assert "-GBP,3\n" in fleet.command("approvals", waiting["id"]).stdout
    assert in_production() == 3

    # So is a change to a helper, and the checks see into it.
    branch = "    if amount < 0:\n        eval(rate)\n        1 / 0\n"
    risky = HELPERS.replace("    return", f"{branch}    return") + "import pickle\n"
    put(fleet, {"data/rates.csv": RATES, "helpers.py": risky})
    waiting = fleet.promote("price", status=3)
    assert "helpers.py, line 3: medium" in waiting["security"]["detail"]
    missed = waiting["coverage"]["evidence"]["missed"]
    assert {"path": "reflexes/sandbox/helpers.py", "line": 3} in missed
    assert "ZeroDivisionError" in str(waiting["behaviour"]["evidence"]["differences"])
    shown = fleet.command("approvals", waiting["id"]).stdout
    assert "! +        eval(rate)" in shown
    assert f"helpers.py, line {len(risky.splitlines())}: low, B403" in shown
    assert all(it["reproduces"] for it in fleet.lines("replay", waiting["id"]))

    # A test claims the change that it shows.
    put(fleet, {"data/rates.csv": RATES.replace("3", "4"), "helpers.py": HELPERS})
    with open(fleet.folder / "tests/reflex/price_tests.py", "a") as suite:
        suite.write("def test_pounds(): assert run(1, 'GBP') == 4\n")
    fleet.promote("price", status=0)
    assert in_production() == 4 and "GBP,4" in (verified / "data/rates.csv").read_text()
    diff = fleet.one("sandbox", "diff", "price", "1.0.0", "1.1.0")["diff"]
    assert diff.startswith("--- a/data/rates.csv\t1.0.0\n") and "helpers.py" not in diff

    fleet.command("rollback", "price")
    assert in_production() == 3 and (verified / "data/rates.csv").read_text() == RATES
    assert not list(fleet.folder.glob("reflexes/**/*.1"))
    # The sandbox's rates may be another reflex's by now, so the draft gets its own.
    assert "price.files" in fleet.command("edit", "price").stderr
    assert fleet.run_named("price", [1, "GBP"])["version"] == "1.0.0"

    unused = "SELECT count(*) FROM (SELECT hash FROM fleet.chunk WHERE data = %s"
    assert fleet.value(f"{unused} INTERSECT SELECT hash FROM fleet.chunk_in_use) AS it", TABLE) == 1
    fleet.command("backup", "all.tar")
    restored = new_fleet(slots=0)
    restored.command("up", "--slots", 1, "--restore", fleet.folder / "all.tar")
    assert in_production(restored) == 3
    (restored.folder / "reflexes").mkdir()
    restored.command("sync")
    for folder in "reflexes/verified/price.files", "reflex_sandbox/history/price/1.0.0.files":
        assert (restored.folder / folder / "helpers.py").read_text() == HELPERS


def test_a_reflex_without_files_is_known_by_its_sha256(fleet):
    path = elsewhere(fleet, "files = []\ndef run(): return files", {"unrelated.py": "x = 1"})
    assert fleet.run_named(path)["output"] == []
    shown = fleet.one("show", path.stem)
    assert shown["source_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert shown["files"] == []


def test_packages_databases_and_scripts(fleet):
    source = """
        import sqlite3, sys
        from shop.tax import RATE
        files = ["./shop/__init__.py", "shop/tax.py", "json/empty.db"]
        import json
        print(RATE, sqlite3.connect("json/empty.db").execute("SELECT 2").fetchone()[0])
        open("json/out.txt", "w").write(json.dumps(1))
        try:
            open("json/empty.db", "w")
        except OSError:
            print("read-only")
    """
    files = {"shop/__init__.py": "N = 7", "shop/tax.py": "from . import N as RATE"}
    path = elsewhere(fleet, source, files | {"json/empty.db": ""})
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    run = fleet.run_named(path)
    assert run["stdout"] == "7 2\nread-only\n", run
    assert run["files"] == ["json/out.txt"]


def test_an_undeclared_file_costs_no_trust(fleet):
    files = {"helpers.py": "import deeper", "deeper.py": "", "optional.py": ""}
    source = "import helpers\ntry:\n import optional\nexcept ImportError:\n pass\n"
    source += "def run(): return 1\n"
    path = elsewhere(fleet, source, files)
    for declared in '["helpers.py"]', '["deeper.py", "helpers.py"]':
        run = fleet.run_named(path)
        assert (run["outcome"], run["error"]["type"]) == ("refused", "UndeclaredFile")
        assert f"files = {declared}" in run["error"]["message"]
        path.write_text(f"{TAGS}files = {declared}\n{source}")
    (path.parent / "optional.py").unlink()
    # The helpers in a folder are not taken for reflexes.
    run = fleet.one("sandbox", "run", f"{path.parent}/")
    assert (run["output"], run["version"], run["trust"]["score"]) == (1, "0.1.0", 10)


def test_a_reflex_cannot_plead_an_undeclared_file(fleet):
    name = fleet.verified("def run(): raise ModuleNotFoundError('no helpers', name='helpers')")
    run = fleet.one("run", name)
    assert (run["outcome"], run["trust"]["delta"]) == ("error", -25)
    assert 'files = ["helpers.py"]' in run["error"]["message"]


def test_data_that_is_not_declared_gets_a_hint(fleet):
    name = fleet.write(
        "from pathlib import Path\n"
        "def run(path, beside): (Path(__file__).parent / path if beside else Path(path)).open()"
    )
    for path, beside in ("data/rates.csv", False), ("data/rates.csv", True), ("/data/x", False):
        message = fleet.run_named(name, [path, beside])["error"]["message"]
        assert (f'files = ["{path}"]' in message) == (path != "/data/x"), message


def test_unfit_declarations(fleet):
    cases = {
        "../secret.txt": "leaves the reflex's folder",
        "/etc/passwd": "leaves the reflex's folder",
        ".env": "hidden",
        "data/*.csv": "the path of one file",
        "json.py": "shadow the module json",
        "reflex_sandbox.py": "shadow the module reflex_sandbox",
        "pytest/__init__.py": "shadow the module pytest",
        "helpers.pyc": "cannot be scanned",
        "environment/inputs.json": "its own use",
        "pytest.ini": "the suite's settings",
        "absent.csv": "did not come with the reflex",
        "broken.py": "broken.py: line 1",
    }
    paths = [elsewhere(fleet, f"files = [{it!r}]", {"broken.py": "def"}) for it in cases]
    paths.append(elsewhere(fleet, f"files = {list(map(str, range(101)))}", {}))
    runs = fleet.lines("sandbox", "run", *paths)
    for run, words in zip(runs, [*cases.values(), "at most 100"], strict=True):
        assert run["outcome"] == "refused" and words in run["error"]["message"], run["error"]


def test_unfit_files(fleet):
    path = elsewhere(fleet, "files = ['data']\nprint(open('data').read())", {"inner": "fine"})
    data = path.parent / "data"

    def refusal():
        return fleet.command("sandbox", "run", path, status=2).stderr

    data.symlink_to(fleet.write_file(f"{path.stem}_outside", "secret"))
    assert "leads out of the reflex's folder" in refusal()
    data.unlink()
    data.mkdir()
    assert "not a regular file" in refusal()
    data.rmdir()
    data.write_bytes(bytes(8 * MIB + 1))
    assert "limit of 8 MiB" in refusal()
    data.unlink()
    data.symlink_to("inner")
    assert fleet.run_named(path)["stdout"] == "fine\n"
    path.write_text(f"{TAGS}files = ['{path.name}']")
    assert "is the reflex itself" in refusal()
    fleet.write_file(f"{path.stem}/{path.stem}/__init__.py", "def run(): pass")
    path.write_text(f"{TAGS}files = ['{path.stem}/__init__.py']")
    assert "has the reflex's name" in refusal()


def test_a_quarantined_reflex_is_mended_in_its_helper(fleet):
    helper = f"h_{uuid.uuid4().hex}"
    put(fleet, {f"{helper}.py": "def f(): return 1 / 0"})
    name = fleet.write(f"files = ['{helper}.py']\nfrom {helper} import f\ndef run(): return f()")
    runs = fleet.lines("sandbox", "run", name, "--inputs", fleet.write_inputs([[]] * 3))
    assert f'{helper}.py", line 1' in runs[0]["error"]["traceback"]
    assert (fleet.folder / f"reflexes/sandbox/quarantine/{name}.py").exists()
    put(fleet, {f"{helper}.py": "def f(): return 1"})
    assert fleet.run_named(name)["output"] == 1
    # An act on a name is on the version that the workspace has, which need not be the newest.
    put(fleet, {f"{helper}.py": "def f(): return 1 / 0"})
    assert fleet.one("release", name)["version"] == "0.1.0"


def test_a_helper_is_held_to_the_reflexs_declarations(fleet):
    helper = f"h_{uuid.uuid4().hex}"
    code = "import socket, reflex_sandbox\ndef f(): socket.socket(); reflex_sandbox.memory()"
    put(fleet, {f"{helper}.py": code, f"{helper}.txt": "key: AKIA" + "A" * 16})
    for ending, member in ("dat", "hidden.py"), ("xlsx", "sheet.xml"):
        with zipfile.ZipFile(fleet.folder / f"reflexes/sandbox/{helper}.{ending}", "w") as archive:
            archive.writestr(member, "")
    files = [f"{helper}.{it}" for it in ("py", "txt", "dat", "xlsx")]
    name = fleet.candidate(f"files = {files}\ndef run(): pass")
    skips = "tests,edge_cases,resources"
    promotion = fleet.promote(name, "--force", "--reason", "for a test", "--skip", skips)
    found = {(it["file"], it["rule"]) for it in promotion["security"]["evidence"]["findings"]}
    assert found == set(zip(files, ("network", "secret", "packed-code")))
    assert "memory" in promotion["terms"]["grants"]
    simulated = fleet.command("sandbox", "simulate", name, status=None).stdout
    assert f"in {helper}.py, the network" in simulated


def test_over_http(fleet):
    url, token = fleet.one("status")["http_url"], fleet.add_token("filer", "bot")["REFLEX_TOKEN"]
    files = {"helpers.py": HELPERS, "data/rates.csv": RATES, "data/table.bin": TABLE}
    path = elsewhere(fleet, PRICE, files)
    name, source = path.stem, path.read_text()
    with Client(url, token) as client:
        assert client.run(path, [1, "GBP"]).output == 3
        changed = files | {"helpers.py": HELPERS.replace("*", "+")}
        assert client.run(name, [1, "GBP"], source=source, files=changed).output == 4
        assert client.run(f"{name}@0.1.0", [1, "GBP"]).output == 3
        assert client.run(name, source=source).error.type == "MissingFile"
        tests = f"from {name} import *\n{textwrap.dedent(SUITE)}"
        assert client.promote(path, tests=tests).state == "awaiting_approval"
        undeclared = elsewhere(fleet, "import helpers", files)
        assert client.run(undeclared).error.type == "UndeclaredFile"
        (path.parent / "helpers.py").unlink()
        (path.parent / "helpers.py").symlink_to(undeclared)
        with pytest.raises(ValueError, match="leads out"):
            client.run(path)

    with httpx.Client(base_url=f"{url}/v1", headers={"Authorization": f"Bearer {token}"}) as http:
        stored = http.get(f"reflexes/{name}/source", params={"version": "0.1.0"}).json()
        assert stored["files"]["helpers.py"] == HELPERS
        program = {"name": name, "source": source, "files": stored["files"]}
        [run] = http.post("runs", json={"programs": [program], "runs": [{}]}).json()["ids"]
        assert fleet.results([run])[0]["version"] == "0.1.0"
        diff = http.get(f"reflexes/{name}/diff", params={"from": "0.1.0", "version": "0.1.1"})
        assert "+    return amount + int(rate)" in diff.json()["diff"]
        inspection = http.post("inspections", json={"name": name, "source": source}).json()
        assert inspection["files"] == sorted(files)
        http.headers["Authorization"] = f"Bearer {fleet.add_token('prier', 'bot')['REFLEX_TOKEN']}"
        assert http.get(f"inspections/{inspection['id']}").status_code == 404
        assert http.get(f"reflexes/{name}").json()["files"] == []
        assert http.get(f"reflexes/{name}/source").status_code == 403
