"""A worker is never given a job with a field that it would ignore. The tests play a worker of an
earlier release, which lists no features or only some."""

import itertools

from harness import ECHO, wait_for


class OldWorker:
    def __init__(self, peer):
        self._peer, self._sequence = peer, itertools.count(1)

    def sync(self, **arguments):
        """Returns the jobs that it is given. It holds none, so it hands back the earlier ones."""
        own = {"worker": 7, "sequence": next(self._sequence), "name": "old", "credit": 9}
        return self._peer.ask("worker.sync", **own, **arguments)["ok"]["jobs"]


def test_a_job_waits_for_a_worker_with_its_features(new_fleet):
    fleet = new_fleet(1, REFLEX_LEASE_MS=60_000)
    name = fleet.verified(ECHO)
    fleet.run_named(name)
    real = fleet.one("worker", "list")["name"]
    fleet.command("worker", "drain", real)
    verified = fleet.one("run", name, "--no-wait")["id"]
    [plain] = fleet.submit(name, [[1]])
    with fleet.peer("workers") as peer:
        old = OldWorker(peer)
        given = old.sync() + old.sync()
        assert {job["job"] for job in given} == {plain}
        old.sync(leaving=True)
    fleet.command("worker", "resume", real)
    assert [run["outcome"] for run in fleet.results([verified, plain])] == ["ok", "ok"]


def test_a_job_is_refused_if_every_worker_lacks_its_feature(new_fleet, tmp_path):
    """Only the old worker has the job's label."""
    fleet = new_fleet(1)
    (tmp_path / "file").write_text("")
    with fleet.peer("workers") as peer:
        old = OldWorker(peer)
        old.sync(offers=["label:old"])
        with fleet.start("ci", "--repo", tmp_path, "--on", "old", "--", "true") as command:

            def has_ended():
                assert old.sync(offers=["label:old"], features=["verified"]) == []
                return command.poll() is not None

            wait_for(has_ended)
            assert "every worker is too old for a job on a repository" in command.stderr.read()
        old.sync(leaving=True)
