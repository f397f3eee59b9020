"""The peer: a Celery task that runs a reflex in bubblewrap, in a new CPython."""

import json
import os
import subprocess

import celery
from fleet import SANDBOX

REDIS = f"redis+socket://{os.environ['PEER_REDIS_SOCKET']}"
app = celery.Celery("peer", broker=REDIS, backend=REDIS)
app.conf.worker_prefetch_multiplier = 16

CALL = "\nimport json, sys\nprint(json.dumps(run(**json.loads(sys.argv[1]))))"


def _run_isolated(source: str, inputs: dict[str, int]) -> object:
    command = [*SANDBOX, source + CALL, json.dumps(inputs)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


run_isolated = app.task(name="run_isolated")(_run_isolated)
