"""Jobs that an old worker cannot take do not hold up the jobs behind them."""

import msgpack
from harness import ECHO
from test_worker_features import OldWorker


def test_an_old_worker_is_woken_after_a_job_is_refused_for_it(new_fleet):
    """Otherwise the second job would stay leased to it until its next heartbeat."""
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    name = fleet.verified(ECHO)
    fleet.run_named(name)
    with fleet.peer("workers") as first, fleet.peer("workers") as second:
        old = OldWorker(first)
        old.sync(offers=["label:old"])
        fleet.command("run", name, "--on", "old", "--no-wait")
        [plain] = fleet.submit(name, [[1]], "--on", "old")

        # The submissions have woken the first connection, so the second starts with no notice.
        own = {"worker": 7, "name": "old", "credit": 9, "offers": ["label:old"]}
        second.send("worker.sync", sequence=2, **own)
        reply, notice = (msgpack.unpackb(second.socket.recv()) for _ in range(2))
        assert reply["ok"]["jobs"] == [] and "notice" in notice
        given = second.ask("worker.sync", sequence=3, **own)["ok"]["jobs"]
        assert [job["job"] for job in given] == [plain]
        second.ask("worker.sync", sequence=4, leaving=True, **own)
    fleet.command("cancel", plain)
