"""The database's own events: failover, restoring a dump, and locks that others hold."""

import contextlib
import json
import re
import subprocess

import psycopg2
import pytest
from harness import ECHO, ROOT, query, tcp_address, wait_for
from hosts import POSTGRES, Server
from repositories import HARMLESS

FINISHED = "SELECT count(*) FROM report.runs WHERE outcome IS NOT NULL"
SLOWLY = "import time\ndef run(n):\n    time.sleep(0.005)\n    return n"


@pytest.mark.long
def test_promoting_a_synchronous_standby_loses_nothing(new_fleet):
    with contextlib.ExitStack() as stack:
        primary = stack.enter_context(contextlib.closing(Server("--synchronous_standby_names=*")))
        standby = stack.enter_context(contextlib.closing(Server(primary=primary)))
        wait_for(lambda: primary.sql("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"))
        hosts = ",".join(f"{each.address}:{each.port}" for each in (standby, primary))
        url, address = f"postgresql://reflex@{hosts}/postgres", tcp_address()
        fleet = new_fleet(REFLEX_DATABASE_URL=url, REFLEX_LISTEN=address)
        remote = {"REFLEX_BROKER": address, **fleet.add_token("remote", "operator")}
        stack.callback(fleet.command, "down")

        with standby.paused():
            wait_for(lambda: "synchronous standby" in fleet.command("status").stdout)
            wait_for(lambda: "synchronous standby" in fleet.log())

        name = fleet.write(SLOWLY)
        inputs = fleet.write_inputs([n] for n in range(300))
        waiting = fleet.start("sandbox", "run", name, "--inputs", inputs, "--json")
        acknowledged = {}

        def submit():
            n = 1000 + len(acknowledged)
            [id] = fleet.submit(name, [[n]])
            acknowledged[id] = n
            return primary.sql(FINISHED)[0][0] >= 50

        wait_for(submit)
        primary.kill()
        late = fleet.start("sandbox", "run", name, "--input", "[2000]", "--json", env=remote)
        # It outlasts a later command that has no broker at all.
        fleet.command("list", env={**remote, "REFLEX_BROKER": tcp_address()}, status=4)
        assert late.poll() is None
        assert standby.sql("SELECT count(*) FROM report.queue") != [(0,)]
        assert standby.sql("SELECT pg_promote()") == [(True,)]

        shown = [
            json.loads(line)
            for each in (waiting, late)
            for line in each.communicate()[0].splitlines()
        ]
        shown += fleet.results(acknowledged)
        assert [run["output"] for run in shown] == [*range(300), 2000, *acknowledged.values()]
        stored = standby.sql(
            "SELECT id, output::int FROM report.runs JOIN report.trust_events ON run_id = id"
        )
        assert sorted(stored) == sorted((run["id"], run["output"]) for run in shown)


@pytest.mark.long
def test_a_dump_restored_into_a_new_cluster_carries_on(new_fleet, new_repo, new_daemon, tmp_path):
    address = tcp_address()
    fleet = new_fleet(REFLEX_LISTEN=address)
    name = fleet.verified(f"# {'x' * 9000}\ndef run(n): return 1 / n")
    fleet.lines("run", name, "--inputs", fleet.write_inputs([[1], [2], [0], [4]]))
    repository = new_repo(on=fleet, roi_drop=-0.5)
    repository.submit(HARMLESS, "accepted")
    token = fleet.add_token("kept", "operator")
    key = fleet.one("worker", "enroll", "--label", "new")["key"]
    [unfinished] = fleet.submit(name, [[8]], "--on", "new")
    views = ["reflexes", "trust_events", "promotions", "patches", "bots", "runs", "logs", "audit"]

    def contents(url):
        return [query(url, f"TABLE report.{view} ORDER BY 1, 2, 3") for view in views]

    before, catalog = contents(fleet.database_url()), fleet.lines("list")
    page = (ROOT / "docs/backup.md").read_text()
    dump, restore = (
        re.search(rf"^{tool} --.*", page, re.M)[0] for tool in ("pg_dump", "pg_restore")
    )

    def shell(command, url):
        environment = {"PATH": str(POSTGRES), "PGHOST": str(tmp_path), "REFLEX_DATABASE_URL": url}
        subprocess.run(command, shell=True, env=environment, cwd=tmp_path, check=True)

    shell(dump, fleet.database_url())
    fleet.command("down")
    local = new_fleet(slots=0)
    assert "cannot restore" in local.command("up", "--restore", ROOT / "README.md", status=2).stderr
    local.command("up", "--slots", 1, "--restore", tmp_path / "reflex.dump")
    assert (
        contents(local.database_url()) == before
        and local.one("run", name, "--input", "[2]")["output"] == 0.5
    )
    local.command("down")
    assert "aside" in local.command("up", "--restore", tmp_path / "reflex.dump", status=2).stderr

    with contextlib.closing(Server()) as server:
        shell(restore, server.url)
        with contextlib.closing(
            new_fleet(REFLEX_DATABASE_URL=server.url, REFLEX_LISTEN=address)
        ) as new:
            assert contents(server.url.replace("reflex@", "reflex_report@")) == before
            assert new.lines("list", env={"REFLEX_BROKER": address, **token}) == catalog
            settings = {"REFLEX_WORKER_KEY": key, "REFLEX_LABELS": "new", "REFLEX_SLOTS": 1}
            with contextlib.closing(new_daemon("worker", REFLEX_BROKER=address, **settings)):
                [run] = new.results([unfinished])
            assert (run["output"], run["trust"]["score"]) == (0.125, catalog[0]["trust"] + 10)
            assert new.one("run", name, "--input", "[1]")["id"] > unfinished
            assert new.one("thresholds", "show", repository.bot)["roi_drop"] == -0.5
            assert server.sql("SELECT sum(jobs) FROM fleet.backlog") == [(0,)]
    forgetful = new.command("list", env={"REFLEX_DATABASE_URL": ""}, status=2)
    assert "keeps its data on a server" in forgetful.stderr


@pytest.mark.parametrize("timeout", ["lock_timeout", "statement_timeout"])
@pytest.mark.long
def test_a_held_lock_costs_a_run_no_attempt(new_fleet, timeout):
    fleet = new_fleet(slots=1, REFLEX_LEASE_MS=1000)
    name = fleet.write(ECHO)
    fleet.run_named(name)
    fleet.command("worker", "drain", fleet.one("worker", "list")["name"])
    [run] = fleet.submit(name, [[7]])
    fleet.sql(f"ALTER ROLE CURRENT_USER SET {timeout} = 300")
    fleet.kill("broker")
    # Through several leases, the broker says that it listens and fails to store the result.
    waits = """SELECT count(*) FROM pg_locks, fleet.broker
               WHERE NOT granted AND seen_at > %s + interval '3 s'"""
    with contextlib.closing(psycopg2.connect(fleet.database_url())) as holder:
        holder.cursor().execute("LOCK fleet.trust_event IN SHARE MODE")
        fleet.command("worker", "resume", fleet.one("worker", "list")["name"])
        since = fleet.value("SELECT now()")
        wait_for(lambda: fleet.value(waits, since) or fleet.value(FINISHED) == 2)
    [result] = fleet.results([run])
    assert (result["outcome"], result["output"], result["attempts"]) == ("ok", 7, 1)


def test_a_role_that_cannot_make_roles_gets_a_warning(new_fleet):
    with contextlib.closing(Server()) as server:
        server.sql("CREATE ROLE modest LOGIN; GRANT CREATE ON DATABASE postgres TO modest")
        url = server.url.replace("reflex@", "modest@")
        with contextlib.closing(new_fleet(REFLEX_DATABASE_URL=url)) as fleet:
            assert fleet.output(ECHO, [1]) == 1 and "CREATE ROLE reflex_report" in fleet.log()
