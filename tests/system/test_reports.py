"""Schema `report`, its role, `reflex report` and retention."""

import contextlib
import csv
import hashlib
import io
import re

import psycopg2
import pytest
from harness import ECHO, ROOT, Fleet, events, query, wait_for
from landings import Project, feature, shop_files
from remotes import Remote
from repositories import BUG, CALCULATOR, HARMLESS, Repository
from stand_in import Model

FORMULA = '=SUM(1,"2")'
INTERFACE = """runs logs trust_events reflexes promotions changelog patches bots failed_prompts
    workers queue audit ci_runs test_results flaky_tests projects findings landings""".split()
VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'report'"
LARGE = "x" * 10_000
FAILS_WHEN_TOLD = """
    import os
    def run(n):
        print(n)
        assert n != "flaky" or os.urandom(1)[0] % 2
        assert n != "fail"
"""
MOODY_TEST = "import os\ndef test_it(): assert os.environ['MOOD'] == 'good'"


@pytest.fixture(scope="module")
def busy(prepare, tmp_path_factory):
    """A fleet that has something in every view."""
    with (
        contextlib.closing(Model()) as model,
        contextlib.closing(Fleet(prepare("busy"), **model.settings)) as fleet,
    ):
        fleet.run("print('hello')")
        fleet.command("init")
        fleet.command("promote", "summarize_invoice")
        fleet.promote(fleet.candidate(ECHO, "def test_it(): assert 0", "untested"), status=1)
        fleet.run_named(fleet.write("import time\ndef run(a): time.sleep(0.3)", FORMULA), [LARGE])
        fleet.verified(FAILS_WHEN_TOLD, "moody")
        for inputs in ([["flaky"]] * 40, [["pass"]] * 10, [["fail"]] * 2):
            fleet.lines("run", "moody", "--inputs", fleet.write_inputs(inputs))
        worse = fleet.verified("def run(value): assert value", name=fleet.verified(ECHO))
        fleet.lines("run", worse, "--inputs", fleet.write_inputs([[0]] * 3))
        repository = Repository(fleet, tmp_path_factory.mktemp("repo"), CALCULATOR, {"reruns": 0})
        repository.submit(HARMLESS, "accepted")
        hidden = fleet.write_file("hidden/test_hidden.py", "def test_it(): pass")
        fleet.command("task", "add", "faster", "--tests", hidden.parent)
        careless = BUG | {"more.py": "undefined\n"}
        repository.submit(careless, "rejected", "--prompt", "faster", "--task", "faster")
        fleet.command("project", "add", "shop")
        repository.commit({"tests/test_moody.py": MOODY_TEST, "reflex.yaml": "artifacts: [tests]"})
        for mood, status in (("good", 0), ("bad", 1)):
            repository.ci("--project", "shop", "--setenv", f"MOOD={mood}", status=status)
        with Remote(tmp_path_factory.mktemp("remote"), files=shop_files()) as remote:
            project = Project(fleet, remote)
            project.land(*project.accepted(feature("x")))
            project.close()
        fleet.command("build", "nothing at all", "--tries", 1, status=1)
        fleet.command("box", "run", fleet.one("box", "create")["sandbox_id"], "echo hello")
        fleet.command("service", "start", "counter", ROOT / "examples/services/counter/v1")
        wait_for(lambda: fleet.sql("SELECT 1 FROM report.resident_samples, report.resident_logs"))
        fleet.submit("moody", None, "--on", "gpu")
        yield fleet


def as_reader(fleet, text):
    return query(fleet.database_url().replace("reflex@", "reflex_report@"), text)


def test_the_role_reads_every_view_and_nothing_else(busy):
    views = [name for name, in busy.sql(VIEWS)]
    assert set(INTERFACE) <= set(views)
    assert [name for name in views if not as_reader(busy, f"TABLE report.{name}")] == []
    assert as_reader(busy, "SELECT max(length(inputs)) FROM report.runs") == [(len(LARGE) + 4,)]

    tables = busy.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'fleet'")
    for statement in [
        *(f"TABLE fleet.{name}" for name, in tables),
        "SELECT fleet.blob_bytes('')",
        "DELETE FROM report.logs",
        "CREATE TABLE report.mine ()",
        "CREATE TABLE public.mine ()",
    ]:
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            as_reader(busy, statement)


def test_every_view_is_documented_and_every_column_commented(busy):
    page = (ROOT / "docs/sql.md").read_text()
    assert [name for name, in busy.sql(VIEWS) if f"`report.{name}`" not in page] == []
    bare = """SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = oid
              WHERE relnamespace = 'report'::regnamespace
                AND col_description(oid, attnum) IS NULL"""
    assert busy.sql(bare) == []


def test_every_recipe_finds_something(busy):
    recipes = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    assert len(recipes) > 10 and [each for each in recipes if not as_reader(busy, each)] == []


def test_each_report_answers_its_question(busy):
    names = [each["name"] for each in busy.lines("report")]
    page = (ROOT / "docs/sql.md").read_text()
    assert len(names) == 7 and all(f"`{name}`" in page for name in names)
    first = {name: busy.lines("report", name, "--since", "1h")[0] for name in names}

    assert first["slowest"]["reflex"] == FORMULA and first["slowest"]["p95_ms"] >= 300
    failed = busy.value(
        "SELECT count(*) FROM report.runs WHERE inputs ~ 'flaky' AND trust_delta < 0"
    )
    flakiest = [first["flakiest"][key] for key in ("reflex", "flaky_inputs", "runs", "failures")]
    assert flakiest == ["moody", 1, 40, failed]
    assert [first["falling-trust"][key] for key in ("reflex", "trust", "fall")] == ["moody", 50, 50]
    failure = first["promotion-failures"]
    assert (failure["stage"], failure["latest_reflex"]) == ("tests", "untested")
    assert [first["acceptance"][key] for key in ("patches", "accepted_percent")] == [2, 50]
    [runs] = [each for each in busy.lines("report", "queue-wait") if each["kind"] == "run"]
    assert (runs["started"], runs["waiting"]) == (57, 1) and 0 < runs["p50_ms"] <= runs["max_ms"]
    assert first["workers"]["jobs"] == busy.value("SELECT count(*) FROM fleet.result")
    assert 0 < first["workers"]["use_percent"] < 100
    for name in set(names) - {"queue-wait"}:
        assert busy.lines("report", name, "--since", "2999-01-01", status=0) == []


@pytest.mark.parametrize(
    "since", ["2020-02-29", "2020-02-29 09:30", "2020-02-29T09:30:00Z", "2 days"]
)
def test_since_as_people_write_it(busy, since):
    assert busy.lines("report", "Slowest", "--since", since) == busy.lines("report", "slowest")


def test_a_bad_request_for_a_report_is_explained(busy):
    for since in ("2021-02-29", "01/02/2024", "7", "-1d", ""):
        assert "7d" in busy.command("report", "slowest", "--since", since, status=2).stderr
    assert "flakiest" in busy.command("report", "flaky", status=2).stderr


def test_a_name_stays_text_in_csv(busy):
    rows = list(csv.DictReader(io.StringIO(busy.command("report", "slowest", "--csv").stdout)))
    assert (rows[0]["reflex"], rows[0]["runs"]) == (f"'{FORMULA}", "1")
    empty = busy.command("report", "slowest", "--csv", "--since", "2999-01-01").stdout
    assert empty == ",".join(rows[0]) + "\n"
    assert re.search(r"\nmoody +52 ", busy.command("report", "slowest").stdout)


@pytest.mark.long
def test_retention_removes_the_old_and_keeps_the_record(new_fleet, new_repo, new_daemon):
    fleet = new_fleet()
    source = f"classification = 'trusted'  # {LARGE}\n"
    source += "def run(a: str = 'a'):\n    print('kept')\n    return a + '!'"
    name = fleet.candidate(source, f"# {LARGE}.\ndef test_it(): print(run())")
    pinned, old, middling, young = (fleet.run_named(name, [c * 9000])["id"] for c in "pomy")
    fleet.command("regression", "add", pinned)
    promotion = fleet.promote(name, status=0)["id"]
    repository = new_repo(on=fleet)
    repository.submit({"large.txt": LARGE * 2}, "accepted")
    kept = new_repo({"reflex.yaml": "artifacts: [o]"}, fleet)
    kept.ci("--artifacts", kept.folder, "sh", "-c", "printf %9000s | tr ' ' o > o")
    assert (kept.folder / "o").read_text() == "o" * 9000
    [waiting] = fleet.submit(name, [["w" * 9000]], "--on", "later")
    script = fleet.run("print('the answer')")["id"]
    with fleet.peer() as peer:
        deep = b"[" * 200_000
        peer.ask("blob.put", chunk=deep)
        tests = b"\0" + len(deep).to_bytes(8, "big") + hashlib.sha256(deep).digest()
        [bad] = peer.ask("run.submit", programs=[{"name": name, "tests": tests}], runs=[{}])["ok"][
            "ids"
        ]
    assert fleet.results([bad])[0]["outcome"] == "refused"
    fleet.sql(
        """UPDATE fleet.job SET submitted_at = submitted_at - interval '40 days';
           UPDATE fleet.result SET finished_at = finished_at - interval '1 day'
               * CASE WHEN job_id IN %s THEN 0 WHEN job_id IN %s THEN 10 ELSE 40 END""",
        (young, bad),
        (middling, script),
    )

    def record():
        views = ["trust_events", "changelog", "audit", "promotions", "patches", "reflexes"]
        evidence = """SELECT job_id, (SELECT count(*) FROM fleet.log WHERE job_id = task.job_id)
                      FROM fleet.task JOIN fleet.result USING (job_id)
                      WHERE flow_id IN (SELECT id FROM report.promotions) ORDER BY 1"""
        return [fleet.sql(f"TABLE report.{view} ORDER BY 1, 2") for view in views], fleet.sql(
            evidence
        )

    def retain():
        settings = {"REFLEX_KEEP_LOGS_DAYS": 7, "REFLEX_KEEP_RUNS_DAYS": 30}
        scheduler = new_daemon("scheduler", REFLEX_DATABASE_URL=fleet.database_url(), **settings)
        return scheduler.await_event("retention")["message"]

    before = record()
    assert "retention" not in [each["event"] for each in events(fleet.log())]
    assert retain().endswith("the logs of 2 more, and 0 chunks")
    fleet.sql("UPDATE fleet.chunk SET unused_since = unused_since - interval '25 hours'")
    assert int(retain().split()[-2]) >= 2
    stored = "SELECT count(*) FROM fleet.chunk WHERE position('oooooooo' IN data) > 0"
    assert fleet.value(stored) == 0 and record() == before

    fleet.command("result", old, status=2)
    runs = fleet.lines("result", pinned, middling, young)
    assert [run["stdout"] for run in runs] == ["kept\n", "", "kept\n"]
    assert [run["output"] for run in runs] == [letter * 9000 + "!" for letter in "pmy"]
    assert "REFLEX_KEEP_LOGS_DAYS" in runs[1]["warnings"][0]
    assert "retention" in fleet.command("regression", "add", script, status=2).stderr
    assert fleet.one("approvals", promotion)["state"] == "promoted"
    inputs = "SELECT inputs FROM report.runs WHERE id = %s"
    assert fleet.value(inputs, waiting) == f'["{"w" * 9000}"]'
    fleet.command("run", name)
    repository.submit(HARMLESS, "accepted")
    fleet.candidate(source + "  # again", name=name)
    assert fleet.promote(name, status=0)["regression"]["verdict"] == "passed"


def test_retention_knows_every_column_that_can_refer_to_a_chunk(busy):
    columns = """SELECT table_name, column_name FROM information_schema.{} WHERE {}"""
    binary = """table_schema = 'fleet' AND data_type = 'bytea' AND column_name !~ '(hash|key)$'
                AND table_name IN (SELECT tablename FROM pg_tables)"""
    read = busy.sql(
        columns.format("view_column_usage", "view_name IN ('chunk_in_use', 'job_chunk')")
    )
    plain = {("chunk", "data"), ("log", "data"), ("request", "id"), ("request", "reply")}
    plain |= {("queue", "variables"), ("ci_run", "variables"), ("secret", "sealed")}
    plain |= {("service_state", "data")}
    assert set(busy.sql(columns.format("columns", binary))) - set(read) == plain
