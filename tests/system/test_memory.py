"""Each test has a fresh memory(), and a promotion tries a version on the main memory's schema."""

import contextlib
import sqlite3

from harness import tcp_address

COUNTER = """
    from reflex_sandbox import memory
    db = memory()
    db.execute("CREATE TABLE IF NOT EXISTS seen (n)")

    def run():
        db.execute("INSERT INTO seen VALUES (1)")
        return db.execute("SELECT count(*) FROM seen").fetchone()[0]
"""


def assert_passes(fleet, name, *options):
    done = fleet.command("sandbox", "test", name, *options, status=None)
    assert done.returncode == 0, done.stdout


def test_each_test_starts_with_the_same_memory(fleet):
    tests = """
        import pytest, threading

        @pytest.mark.parametrize("commits", [True, False, True])
        def test_twice(commits):
            assert (run(), run()) == (2, 3)
            db.execute("CREATE TABLE own (n)")
            if commits:
                db.commit()
                db.execute("PRAGMA journal_mode = WAL")

        @pytest.mark.parametrize("_", range(2))
        def test_in_a_thread(_):
            thread = threading.Thread(target=lambda: memory().execute("DELETE FROM seen"))
            assert db.execute("SELECT n FROM seen").fetchall() == [(7,)]
            thread.start(), thread.join()

        class TestWithWiderFixture:
            @pytest.fixture(scope="class", autouse=True)
            def seeded(self):
                run()

            @pytest.mark.parametrize("_", range(2))
            def test_it(self, _):
                assert run() == 3
    """
    name = fleet.candidate(COUNTER, tests)
    rows = "CREATE TABLE seen (n); INSERT INTO seen VALUES (7)"
    fleet.write_file(f"environments/{name}/memory.sql", rows)
    assert_passes(fleet, name, "--env", name)


def test_a_reflex_that_each_test_imports(fleet):
    name = fleet.write(COUNTER)
    suite = f"""
import pytest
cursors = []

@pytest.mark.parametrize("_", range(3))
def test_it(_):
    from {name} import db, run
    assert (run(), run(), run()) == (1, 2, 3)
    db.commit()
    cursors.append(db.execute("SELECT * FROM seen"))
"""
    fleet.write_file(f"tests/reflex/{name}_tests.py", suite)
    assert_passes(fleet, name)


NOTES = """
    from reflex_sandbox import memory
    classification = "trusted"
    examples = [{{"inputs": {{"text": "a"}}}}]

    def run(text: str):
        db = memory()
        db.execute("CREATE TABLE IF NOT EXISTS notes ({columns})")
        {migration}
        db.execute({statement}, (text,))
        return db.execute("SELECT * FROM notes").fetchall()
"""
WITH_TAG = repr("INSERT INTO notes (text, tag) VALUES (?, 1)")
WITHOUT_TAG = repr("INSERT INTO notes (text) VALUES (?)")
BY_VERSION = """if db.execute("PRAGMA user_version").fetchone()[0] == 5:
            db.execute("ALTER TABLE notes ADD COLUMN tag")
            db.execute("PRAGMA user_version = 6")"""


def test_a_changed_table_must_be_migrated(prepare, new_fleet, new_daemon):
    fleet, address = new_fleet(slots=0, folder=prepare("memory"), THREAT_INTENSITY=0), tcp_address()
    fleet.command("up", "--slots", 1, "--listen", address)
    key = fleet.one("worker", "enroll", "far", "--label", "far")["key"]
    settings = {"REFLEX_WORKER_KEY": key, "REFLEX_LABELS": "far", "REFLEX_SLOTS": 1}
    far = new_daemon("worker", REFLEX_BROKER=address, **settings).await_event("connected")["worker"]

    def promote(columns, statement, migration="", **options):
        source = NOTES.format(columns=columns, statement=statement, migration=migration)
        return fleet.promote(fleet.candidate(source, name="notes"), **options)

    assert "no tables yet" in promote("text", WITHOUT_TAG, status=0)["memory"]["detail"]
    fleet.command("run", "notes", "--input", '["a private row"]')
    path = fleet.folder / ".reflex/production/main_memory.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as main:
        main.executescript("""
            PRAGMA user_version = 5;
            CREATE VIRTUAL TABLE words USING fts5(body);
            INSERT INTO words VALUES ('a private row');
            CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT);
        """)

    stage = promote("text, tag", WITH_TAG, status=1)["memory"]
    for words in "ALTER TABLE", "no column notes.tag", "example 1", "has no column named tag":
        assert words in stage["detail"]
    # No input gets as far as the new column.
    assert promote("text, tag", WITHOUT_TAG, status=1)["memory"]["evidence"]["faults"] == []
    # Only running it shows that this migration is not enough.
    amiss = BY_VERSION.replace("COLUMN tag", "COLUMN other")
    stage = promote("text, tag", WITH_TAG, amiss, status=1)["memory"]
    assert stage["evidence"]["missing_columns"] == [] and stage["evidence"]["faults"]

    assert promote("text, tag", WITH_TAG, BY_VERSION, status=0)["memory"]["verdict"] == "passed"
    rows = fleet.one("run", "notes", "--input", '["b"]')["output"]
    assert rows == [["a private row", None], ["b", 1]]

    # A bot's code that hunts for rows finds none, and the bot may read none of the stage's jobs.
    bot = fleet.add_token("miner", "bot")
    hunter = """
        import glob, reflex_sandbox
        examples = [{"inputs": {}}]
        def run():
            db = reflex_sandbox.memory()
            if db.execute("SELECT * FROM sqlite_master").fetchall():
                files = glob.glob("/sandbox/*") + glob.glob("/memory/*")
                raise ValueError([b"private" in open(it, "rb").read() for it in files])
    """
    stage = fleet.promote(fleet.candidate(hunter), env=bot, status=3)["memory"]
    assert stage["verdict"] == "waiting" and "ValueError: [False]" in stage["detail"]
    jobs = fleet.sql("""
        SELECT job.id, job.kind, worker.name FROM fleet.task JOIN fleet.job ON job.id = task.job_id
        JOIN fleet.result USING (job_id) JOIN fleet.worker ON worker.id = result.worker_id
        WHERE check_name = 'memory' ORDER BY job.id""")
    assert far not in {worker for _, kind, worker in jobs if kind == "schema"}
    for job, _, _ in jobs[-3:]:
        assert "there is no run" in fleet.command("result", job, env=bot, status=2).stderr

    # A version's files reach a worker on another host, which may read only its own job's chunks.
    fleet.write_file("reflexes/sandbox/words.txt", "word " * 2000)
    name = fleet.verified("files = ['words.txt']\ndef run(): return len(open('words.txt').read())")
    assert fleet.one("run", name, "--on", "far")["output"] == 10000
