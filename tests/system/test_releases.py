"""What each release stored opens, whole, and its unfinished work goes on."""

import contextlib
import json

import pytest
from harness import ROOT, tcp_address, wait_for
from releases import LARGE, read_migrations, read_views

RELEASES = sorted(path.parent for path in (ROOT / "tests/releases").glob("*/reflex.dump"))


def is_within(stored, found):
    """An object may have gained members."""
    if isinstance(stored, dict) and isinstance(found, dict):
        return all(key in found and is_within(value, found[key]) for key, value in stored.items())
    if isinstance(stored, list) and isinstance(found, list):
        return len(stored) == len(found) and all(map(is_within, stored, found))
    return stored == found


def test_this_version_has_its_dump(fleet):
    assert fleet.command("--version").stdout.split()[1] in [folder.name for folder in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_release_opens(release, new_fleet, new_daemon):
    address = tcp_address()
    fleet = new_fleet(slots=0, REFLEX_LISTEN=address)
    fleet.command("up", "--slots", 1, "--restore", release / "reflex.dump")
    known = json.loads((release / "known.json").read_text())

    assert is_within(known["migrations"], read_migrations()), "a released migration has changed"
    views = read_views(fleet)
    for view, stored in map(json.loads, (release / "views.jsonl").read_text().splitlines()):
        assert any(is_within(stored, row) for row in views[view]), (view, stored)

    schema = wait_for(lambda: fleet.one("show", "summarize_invoice")["input_schema"])
    assert schema["required"] == ["amounts"]

    large = fleet.one("result", known["large"], "--files", "out")
    assert (large["output"], large["stdout"]) == (LARGE, "é\n")
    assert (fleet.folder / "out/kept.txt").read_text() == LARGE
    assert fleet.run_named("keeper", ["once"], "--key", "kept")["id"] == known["keyed"]
    fleet.command("sandbox", "run", "keeper", "--input", '["twice"]', "--key", "kept", status=2)
    assert fleet.run_named("failing")["outcome"] == "refused"

    remote = {"REFLEX_BROKER": address, "REFLEX_TOKEN": known["token"]}
    run = fleet.one("run", "summarize_invoice", "--input", "[[1, 2]]", env=remote)
    assert run["output"]["total"] == 3
    fleet.command("worker", "label", "kept", "later")  # no worker had used this key
    settings = {"REFLEX_WORKER_KEY": known["worker_key"], "REFLEX_LABELS": "later"}
    with contextlib.closing(new_daemon("worker", REFLEX_BROKER=address, **settings)):
        assert fleet.results([known["queued"]])[0]["output"] == "later"

    promotion = fleet.one("approve", known["waiting_promotion"])
    assert promotion["state"] == "promoted"
    assert [it["verdict"] for it in promotion["stages"] if it["name"] == "static"] == ["skipped"]
    assert promotion["stages"][-1]["name"] == "approval"
    assert fleet.one("approve", known["waiting_patch"])["verdict"] == "accepted"
    fleet.command("approve", known["waiting_run"])
    assert fleet.results([known["waiting_run"]])[0]["output"] == 7
    assert fleet.one("thresholds", "show", "mender")["roi_drop"] == -0.5
    fleet.command("service", "restart", "counter")
    assert fleet.one("service", "call", "counter", "get")["output"] == 5

    assert fleet.results([known["leased"]])[0]["outcome"] == "ok"
    assert fleet.one("patch", "show", known["running_patch"], "--wait")["verdict"] == "accepted"
    state = "SELECT state FROM report.promotions WHERE id = %s"
    wait_for(lambda: fleet.value(state, known["running_promotion"]) != "running")
    assert fleet.value(state, known["running_promotion"]) == "promoted"

    fleet.command("edit", "summarize_invoice")
    path = fleet.folder / "reflexes/sandbox/summarize_invoice.py"
    path.write_text(path.read_text() + "# A second version.\n")
    fleet.write_file("tests/reflex/summarize_invoice_tests.py", "def test_it(): assert 1")
    assert fleet.promote("summarize_invoice")["regression"]["verdict"] == "passed"
