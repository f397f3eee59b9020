"""What the migrations make of rows that release 0.1.0 could store, and its dump does not have."""

import contextlib
import hashlib
import json
import subprocess

import psycopg2
import pytest
from harness import ROOT, query
from hosts import POSTGRES
from psycopg2.extensions import make_dsn

RELEASE = ROOT / "tests/releases/0.1.0"
KNOWN = json.loads((RELEASE / "known.json").read_text())
CHUNK_BYTES = 768 << 10
ASKS = b"from reflex_sandbox import llm\n"
# This outlasts the ten seconds that `reflex up` gives a fleet on a server.
SLOW_BACKFILL = """
    CREATE TABLE public.seen (setting text);
    CREATE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_sleep(11);
        INSERT INTO public.seen VALUES (current_setting('enable_hashjoin'));
        RETURN NULL;
    END $$;
    CREATE TRIGGER dawdle AFTER DELETE ON fleet.patch_job EXECUTE FUNCTION public.dawdle();
    ALTER DATABASE slow SET statement_timeout = '5s';
"""


class Database:
    def __init__(self, connection):
        self.connection = connection
        self.sql("SET search_path = fleet")

    def sql(self, text, *parameters):
        with self.connection.cursor() as cursor:
            cursor.execute(text, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def value(self, text, *parameters):
        [[value]] = self.sql(text, *parameters)
        return value

    def store(self, value):
        """Returns the value's payload."""
        if len(value) <= 4096:
            return value
        payload = b"\0" + len(value).to_bytes(8, "big")
        for start in range(0, len(value), CHUNK_BYTES):
            piece = value[start:][:CHUNK_BYTES]
            self.sql("INSERT INTO chunk VALUES (sha256(%s), %s)", piece, piece)
            payload += hashlib.sha256(piece).digest()
        return payload

    def upgrade(self):
        for path in sorted((ROOT / "sql/migrations").glob("*.sql")):
            if path.name not in KNOWN["migrations"]:
                self.sql(path.read_text())


@contextlib.contextmanager
def restore_release(fleet, name):
    """Gives the address of the release's database, on that fleet's server."""
    url = fleet.database_url()
    with contextlib.closing(psycopg2.connect(url)) as server:
        server.autocommit = True
        server.cursor().execute(f"CREATE DATABASE {name}")
        try:
            address = make_dsn(url, dbname=name)
            restore = [POSTGRES / "pg_restore", "--no-owner", "--no-privileges", "-d", address]
            subprocess.run([*restore, RELEASE / "reflex.dump"], check=True)
            yield address
        finally:
            server.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="module")
def restored(fleet):
    with restore_release(fleet, "released") as address:
        yield address


@pytest.fixture
def released(restored):
    """Each test has one transaction, which is never committed."""
    with contextlib.closing(psycopg2.connect(restored)) as connection:
        yield Database(connection)


def test_a_stored_source_uses_the_model_if_it_names_llm(released):
    sources = {
        ASKS: True,
        b"import reflex_sandbox\ndef run(): return reflex_sandbox.llm('\xc3\xa9')": True,
        b"from reflex_sandbox \\\n    import *": True,
        b"#" * 5000 + b"\n" + ASKS: True,
        b"from reflex_sandbox import memory\nllm_calls = fulfillment = 0": False,
        b"import llm": False,
    }
    add = "INSERT INTO source (hash, content, inspected) VALUES (sha256(%s), %s, true) RETURNING id"
    ids = {source: released.value(add, source, released.store(source)) for source in sources}
    released.upgrade()
    uses_model = "SELECT uses_model FROM source WHERE id = %s"
    assert {source: released.value(uses_model, id) for source, id in ids.items()} == sources


@pytest.mark.parametrize("is_leased", [False, True])
def test_unfinished_work_is_granted_the_model_where_new_work_would_be(released, is_leased):
    verified, sandbox = KNOWN["waiting_run"], KNOWN["queued"]
    released.sql("UPDATE source SET content = %s", ASKS)
    if is_leased:
        lease = "UPDATE queue SET worker_id = 1, awaits_approval = false WHERE job_id = %s"
        released.sql(lease, verified)
    released.upgrade()
    has_model = "SELECT 'model' = ANY (coalesce(needs, '{}')) FROM queue WHERE job_id = %s"
    assert released.value(has_model, verified) and not released.value(has_model, sandbox)
    granted = released.sql("SELECT id FROM promotion WHERE terms -> 'grants' ? 'model'")
    assert granted == [(KNOWN["waiting_promotion"],)]


def test_a_verified_version_is_held_to_the_packages_of_its_promotion(released):
    promotion, reflex, source = released.sql(
        "SELECT id, reflex_id, source_id FROM promotion WHERE state = 'promoted' ORDER BY id"
    )[0]
    pin = "UPDATE result SET pinned = %s FROM trial WHERE trial.job_id = result.job_id AND "
    judged = ["helper==0.5", "jq==sha256:00", "greeting==1.0"]
    released.sql(pin + "promotion_id = %s", judged, promotion)
    released.sql(pin + "promotion_id = %s", ["other==2"], KNOWN["waiting_promotion"])
    released.upgrade()
    held = released.sql("SELECT reflex_id, source_id, packages FROM version WHERE packages <> ''")
    assert held == [(reflex, source, "greeting==1.0\nhelper==0.5")]


@pytest.mark.parametrize("word_size, value_size", [(1, 1), (1, 1000), (5000, 1), (800_000, 1)])
def test_a_ci_jobs_variables_are_kept_only_while_it_is_unfinished(released, word_size, value_size):
    command = ["echo", "w" * word_size, '],"variables":{', "é\0"]
    variables = {"KEY": "secret" * value_size, "shard": ',"shard":1,"shards":2}'}
    stored = {"command": command, "variables": variables, "shard": 0, "shards": 1}
    inputs = released.store(json.dumps(stored, separators=",:", ensure_ascii=False).encode())
    jobs = KNOWN["large"], KNOWN["queued"]
    released.sql("UPDATE job SET kind = 'command', inputs = %s WHERE id IN %s", inputs, jobs)
    released.upgrade()

    read = "SELECT inputs, payload_bytes(inputs) FROM job WHERE id = %s"
    for job in jobs:
        [[payload, value]] = released.sql(read, job)
        assert json.loads(bytes(value)) == {"command": command, "shard": 0, "shards": 1}
        assert len(payload) <= 4096
    [[job, kept]] = released.sql("SELECT job_id, variables FROM queue WHERE variables IS NOT NULL")
    assert (job, json.loads(bytes(kept))) == (KNOWN["queued"], variables)
    assert released.value("SELECT count(*) FROM chunk WHERE position('secret' IN data) > 0") == 0


@pytest.mark.long
def test_a_migration_has_its_time_and_may_join_whole_tables(fleet, new_fleet):
    with restore_release(fleet, "slow") as address:
        query(address, SLOW_BACKFILL)
        upgraded = new_fleet(slots=0, REFLEX_DATABASE_URL=address)
        upgraded.command("up", "--slots", 1)
        upgraded.command("down")
        assert query(address, "TABLE public.seen") == [("on",)]


def test_the_old_link_tables_are_gone_and_their_rows_are_tasks(released):
    promotions = released.sql("SELECT promotion_id, job_id FROM trial")
    builds = released.sql("SELECT build_id, job_id FROM build_try WHERE job_id IS NOT NULL")
    judged = "SELECT patch_id, job_id FROM patch_job JOIN patch ON id = patch_id WHERE verdict > ''"
    patches = released.sql(judged)
    stages = released.sql("SELECT promotion_id, name, verdict, detail, evidence FROM stage")
    released.upgrade()
    tasks = released.sql("SELECT flow_id, job_id FROM task WHERE purpose <> 'shard'")
    assert promotions and builds and patches and set(tasks) == {*promotions, *builds, *patches}
    verdicts = released.sql("SELECT flow_id, name, verdict, detail, evidence FROM verdict")
    assert stages and all(stage in verdicts for stage in stages)
    for table in ("trial", "stage", "patch_job", "shared_job", "build_try"):
        assert released.value("SELECT to_regclass(%s)", table) is None


@pytest.mark.parametrize(
    "outcome, report, state",
    [
        ("ok", '{"status": 0, "tests": []}', "passed"),
        ("ok", '{"status": 0, "tests": ["%s"]}' % ("x" * 5000), "passed"),
        ("ok", '{"status": 1, "tests": []}', "failed"),
        ("timeout", None, "failed"),
        ("lost", None, "not_judged"),
        (None, None, "running"),
    ],
    ids=["passed", "with a long report", "failed", "timed out", "lost", "unfinished"],
)
def test_the_shards_of_a_ci_run_become_a_flow(released, outcome, report, state):
    job = KNOWN["large" if outcome else "queued"]
    inputs = b'{"command":["make","a ]\\"b"],"variables":{},"shard":0,"shards":1}'
    change = "UPDATE job SET kind = 'command', tarball = 'x', inputs = %s WHERE id = %s"
    released.sql(change, inputs, job)
    output = report and released.store(report.encode())
    update = "UPDATE result SET outcome = %s, output = %s WHERE job_id = %s"
    released.sql(update, outcome, output, job)
    released.sql("DELETE FROM ci_run")
    released.sql("INSERT INTO ci_run VALUES (DEFAULT, 1, 'shop', '', %s)", [job])
    released.upgrade()
    assert released.sql(
        "SELECT project, command, state, job_id FROM ci_run_detail JOIN task ON flow_id = id"
    ) == [("shop", ["make", 'a ]"b'], state, job)]
