"""Checks the database after the fault test, against all that the load had acknowledged.

It reads schema `report` and restates the rules of trust, so that it shares no code with the fleet.
Flows have no view there, so it reads their own tables.
"""

import collections
import dataclasses

DELTAS = {"ok": 10, "error": -25, "promotion": 15}


@dataclasses.dataclass
class Findings:
    lost: list
    recorded_twice: list
    wrong_scores: list

    def counts(self):
        return len(self.lost), len(self.recorded_twice), len(self.wrong_scores)


def repeated(things):
    return [thing for thing, count in collections.Counter(things).items() if count > 1]


def find_lost(sql, acknowledged):
    """Yields the work that is missing or unfinished, or whose result is not the right one."""
    runs = {
        id: stored
        for id, *stored in sql(
            """SELECT id, reflex, inputs, outcome, output, trust_score,
                      (SELECT string_agg(text, '' ORDER BY sequence) FROM report.logs
                       WHERE run_id = id GROUP BY attempt ORDER BY attempt DESC LIMIT 1)
               FROM report.runs"""
        )
    }
    for id, (reflex, n, outcome) in acknowledged.runs.items():
        shown = acknowledged.shown[id]
        output = str(n) if outcome == "ok" else None
        wanted = [reflex, f"[{n}]", outcome, output, shown["trust"]["score"], f"{n}\n"]
        if runs.get(id) != wanted or (shown["outcome"], shown["stdout"]) != (outcome, f"{n}\n"):
            yield f"run {id}: {runs.get(id)}, not {wanted}; its client saw {shown}"
    promoted = dict(sql("SELECT promotion_id, reflex FROM report.changelog"))
    for id, reflex in acknowledged.promotions.items():
        if promoted.get(id) != reflex:
            yield f"promotion {id} of {reflex} is not in the changelog"
    patches = {
        id: tuple(rest) for id, *rest in sql("SELECT id, prompt, verdict FROM report.patches")
    }
    for id, wanted in acknowledged.patches.items():
        if patches.get(id) != wanted:
            yield f"patch {id}: {patches.get(id)}, not {wanted}"


def find_lost_ci_runs(sql, acknowledged):
    """Yields the CI runs that lack a shard or the right result, unless a job was really lost."""
    stored = {
        id: (shards, has_lost_job, tuple(result))
        for id, shards, has_lost_job, *result in sql(
            """SELECT f.id, t.shards, t.has_lost_job,
                      f.state, c.status, c.passed, c.failed, c.errors, c.skipped
               FROM fleet.flow f JOIN fleet.ci_run c USING (id),
                    LATERAL (SELECT count(*) FILTER (WHERE purpose = 'shard') AS shards,
                                    bool_or(outcome = 'lost') AS has_lost_job
                             FROM fleet.task JOIN fleet.result USING (job_id)
                             WHERE flow_id = f.id) t"""
        )
    }
    for id, (shards, wanted, shown) in acknowledged.ci_runs.items():
        finished_shards, has_lost_job, result = stored.get(id, (0, False, None))
        if has_lost_job:
            is_right = result[:2] == ("not_judged", None)
        else:
            is_right = (finished_shards, result) == (shards, wanted)
        if not is_right or shown != result:
            yield f"CI run {id}: {stored.get(id)}, not {shards, wanted}; its client saw {shown}"


def find_open_flows(sql):
    """Yields the flows that have not ended, though the load has waited for all that it began."""
    text = "SELECT type, id, state FROM fleet.flow WHERE state IN ('running', 'awaiting_approval')"
    return (f"{kind} {id} is still {state}" for kind, id, state in sql(text))


def find_twice(sql, acknowledged):
    """Yields whatever is recorded more than once, though the load asked for it only once."""
    for what, text in {
        "a run": "SELECT reflex, inputs FROM report.runs",
        "a run's event": "SELECT run_id FROM report.trust_events WHERE run_id IS NOT NULL",
        "a promotion": "SELECT reflex FROM report.changelog",
        "a promotion's event": "SELECT reflex FROM report.trust_events WHERE cause = 'promotion'",
        "a patch": "SELECT prompt, message FROM fleet.patch WHERE retest_of IS NULL",
        "a retest": "SELECT retest_of FROM fleet.patch WHERE retest_of IS NOT NULL",
        "a verdict": """SELECT subject_id FROM report.audit
                        WHERE action ~ '^(patch_|promoted)' AND action <> 'patch_landed'""",
        "a landing's end": """SELECT subject_id FROM report.audit
                              WHERE action IN ('patch_landed', 'landing_failed')""",
        "a CI run's job": """SELECT flow_id, purpose, round FROM fleet.task
                             WHERE flow_id IN (SELECT id FROM fleet.flow WHERE type = 'ci')""",
    }.items():
        yield from (f"{what}: {row}" for row in repeated(sql(text)))
    # No client is killed while it submits a CI run, so a run that none was told of is a copy.
    for (id,) in sql("SELECT id FROM fleet.flow WHERE type = 'ci'"):
        if id not in acknowledged.ci_runs:
            yield f"a CI run that nobody asked for: {id}"


def find_wrong_scores(sql):
    outcomes = dict(sql("SELECT id, outcome FROM report.runs"))
    unscored = {id for id, outcome in outcomes.items() if outcome in DELTAS}
    unrewarded = {reflex for reflex, in sql("SELECT reflex FROM report.changelog")}
    scores, numbers = collections.Counter(), collections.Counter()
    for reflex, number, run, cause, delta, score in sql(
        "SELECT reflex, number, run_id, cause, delta, score FROM report.trust_events ORDER BY 1, 2"
    ):
        earned = DELTAS.get(outcomes.get(run) if run else cause, 0)
        numbers[reflex] += 1
        scores[reflex] = max(0, min(100, scores[reflex] + earned))
        if (number, delta, score) != (numbers[reflex], earned, scores[reflex]):
            yield f"{reflex}, event {number}: {delta, score}, not {earned, scores[reflex]}"
        unscored.discard(run)
        unrewarded.discard(None if run else reflex)
    yield from (f"{each} has no event" for each in [*unscored, *unrewarded])
    for reflex, trust in sql("SELECT name, trust FROM report.reflexes"):
        if trust != scores[reflex]:
            yield f"{reflex} has {trust}, and its events give {scores[reflex]}"


def check(cursor, acknowledged):
    def sql(text):
        cursor.execute(text)
        return cursor.fetchall()

    lost = [
        *find_lost(sql, acknowledged),
        *find_lost_ci_runs(sql, acknowledged),
        *find_open_flows(sql),
    ]
    return Findings(lost, list(find_twice(sql, acknowledged)), list(find_wrong_scores(sql)))


# These errors are planted to test the checker itself, each with the kind of finding that it must
# cause. The schema forbids a second event for one run, so that plant drops the constraint.
PLANTS = {
    "a lost result": ("lost", "DELETE FROM fleet.result WHERE job_id = %(run)s"),
    "a lost run": ("lost", "DELETE FROM fleet.job WHERE id = %(run)s"),
    "a wrong merge": ("lost", "UPDATE fleet.ci_run SET passed = passed - 1 WHERE id = %(ci)s"),
    "a CI run given up for no reason": (
        "lost",
        "UPDATE fleet.flow SET state = 'not_judged' WHERE id = %(ci)s",
    ),
    "an open flow": (
        "lost",
        """UPDATE fleet.flow SET state = 'running', finished_at = NULL
           WHERE id = (SELECT min(id) FROM fleet.flow WHERE type = 'promotion')""",
    ),
    "a shard queued twice": (
        "recorded_twice",
        """INSERT INTO fleet.task (flow_id, job_id, purpose, round)
           VALUES (%(ci)s, %(run)s, 'shard', 0)""",
    ),
    "a run admitted twice": (
        "recorded_twice",
        """INSERT INTO fleet.job (token_id, reflex_id, source_id, kind, inputs)
           SELECT token_id, reflex_id, source_id, kind, inputs FROM fleet.job WHERE id = %(run)s""",
    ),
    "a run scored twice": (
        "recorded_twice",
        """ALTER TABLE fleet.trust_event DROP CONSTRAINT trust_event_job_id_key;
           INSERT INTO fleet.trust_event
               (reflex_id, number, version_id, job_id, delta, score, cause)
           SELECT reflex_id, number + 1e9, version_id, job_id, delta, score, cause
           FROM fleet.trust_event WHERE job_id = %(run)s""",
    ),
    "a wrong score": (
        "wrong_scores",
        "UPDATE fleet.reflex SET trust = (trust + 1) %% 101 WHERE name = 'unsteady_1'",
    ),
}


def plants_missed(connection, acknowledged):
    """Yields the planted errors that go unnoticed. Each is rolled back after its check."""
    run = max(id for id, (_, _, outcome) in acknowledged.runs.items() if outcome == "ok")
    judged = [id for id, (_, wanted, shown) in acknowledged.ci_runs.items() if shown == wanted]
    assert judged, "no CI run was judged, so nothing shows that their results are merged"
    for name, (kind, statement) in PLANTS.items():
        with connection.cursor() as cursor:
            cursor.execute(statement, {"run": run, "ci": judged[-1]})
            if not getattr(check(cursor, acknowledged), kind):
                yield name
        connection.rollback()
