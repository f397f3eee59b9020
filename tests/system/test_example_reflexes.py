"""The reflexes in examples/ are promoted with the default settings, and then work in production.

A stand-in on loopback takes the place of each host that they name, and of the model.
"""

import contextlib
import json
import shutil
import sqlite3

import pytest
from harness import ROOT, Fleet
from index_server import Server, make_certificate
from stand_in import Model

KEY = "the help desk's real key"
# A person must decide on these, for their hosts.
WAITING = ("read_headlines", "open_ticket")
NAMES = ("sales_report", *WAITING, "summarize_text", "ingest_documents", "convert_currency")


@pytest.fixture(scope="module")
def examples(prepare, tmp_path_factory):
    """A workspace with the examples, whose promotions have all been asked for."""
    certificate = make_certificate(tmp_path_factory.mktemp("site") / "site.pem", "localhost")
    with contextlib.ExitStack() as stack:
        fleet = Fleet(prepare("examples"), REFLEX_SCRUTINY="")
        fleet.site = stack.enter_context(Server(certificate=certificate))
        fleet.model = stack.enter_context(contextlib.closing(Model()))
        for folder in ("reflexes", "tests"):
            shutil.copytree(ROOT / "examples" / folder, fleet.folder / folder)
        for name, host in zip(WAITING, ("news.example.com", "tickets.example.com")):
            path = fleet.folder / f"reflexes/sandbox/{name}.py"
            assert host in path.read_text()
            path.write_text(path.read_text().replace(host, fleet.site.host))
        settings = {"REFLEX_PRIVATE_HOSTS": fleet.site.host, "SSL_CERT_FILE": str(certificate)}
        stack.callback(fleet.close)
        fleet.command("up", "--slots", 2, env=settings | fleet.model.settings)
        fleet.promoting = {
            name: stack.enter_context(fleet.start("promote", name, "--json")) for name in NAMES
        }
        yield fleet


def promote(fleet, name):
    """Waits for the promotion, and returns the stages that wait. No stage may fail."""
    out, err = fleet.promoting[name].communicate()
    assert out, err
    done = json.loads(out)
    assert done["scrutiny"] == "standard"
    assert done["state"] == ("awaiting_approval" if name in WAITING else "promoted"), out
    verdicts = {stage["name"]: stage["verdict"] for stage in done["stages"]}
    assert {verdicts[it] for it in ("tests", "security", "static", "coverage")} == {"passed"}, out
    if name in WAITING:
        fleet.command("approve", done["id"])
    return [stage for stage, verdict in verdicts.items() if verdict == "waiting"]


def call(fleet, name, **inputs):
    run = fleet.one("run", name, "--input", json.dumps(inputs))
    assert (run["outcome"], run["warnings"]) == ("ok", []), run
    return run


def test_a_helper_and_a_data_file(examples):
    promote(examples, "convert_currency")
    assert call(examples, "convert_currency", amount=3, source="EUR", target="JPY")["output"] == 480


def test_a_summary_by_the_model(examples):
    promote(examples, "summarize_text")
    examples.model.say("The valve sticks.\n")
    run = call(examples, "summarize_text", text="A long story about a valve.")
    assert run["output"] == {"summary": "The valve sticks.", "parts": 1}
    assert any(it["prompt"].endswith("about a valve.") for it in examples.model.asked)


def test_ingesting_documents(examples):
    promote(examples, "ingest_documents")
    call(examples, "ingest_documents", documents={"one": "Oil the gears.\n\nCheck the belt."})
    run = call(examples, "ingest_documents", documents={"two": "Tighten the belt."})
    assert run["output"] == {"added": 1, "documents": 2}
    path = examples.folder / ".reflex/production/main_memory.sqlite"
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as memory:
        found = memory.execute("SELECT name FROM passages('belt') ORDER BY name").fetchall()
    assert found == [("one",), ("two",)]


def test_a_scraper(examples):
    assert promote(examples, "read_headlines") == ["edge_cases", "approval"]
    examples.site.pages["/sport/"] = b'<h2><a href="/final">A late goal</a></h2>'
    assert call(examples, "read_headlines", section="sport")["output"] == [
        {"title": "A late goal", "url": f"{examples.site.url}/final"}
    ]


def test_an_api_key(examples):
    assert promote(examples, "open_ticket") == ["edge_cases", "approval"]
    with open(examples.write_file("key.txt", f"{KEY}\n")) as key:
        examples.command("secret", "set", "TICKETS_KEY", "--reflex", "open_ticket", stdin=key)
    examples.site.pages["/api/tickets"] = b'{"number": 41}'
    assert call(examples, "open_ticket", title="No coffee")["output"] == {"ticket": 41}
    # The promotion opened no ticket.
    [(method, _, headers, body)] = [it for it in examples.site.requests if it[1] == "/api/tickets"]
    assert (method, headers["Authorization"]) == ("POST", f"Bearer {KEY}")
    assert json.loads(body) == {"title": "No coffee", "priority": "normal"}


def test_a_report_with_a_chart(examples, tmp_path):
    promote(examples, "sales_report")
    run = call(examples, "sales_report", sales={"Oct": 5, "Nov": 9, "Dec": 7})
    assert run["output"] == {"total": 21, "best": "Nov"}
    examples.command("result", run["id"], "--files", tmp_path)
    assert sorted(it.name for it in tmp_path.iterdir()) == ["report.md", "sales.png"]
    assert (tmp_path / "sales.png").read_bytes().startswith(b"\x89PNG")
