"""The Celery application that speed.py compares the fleet with.

It has one task that runs a source in bubblewrap, and one that runs with no isolation. Both
queue_peer.py and the Celery worker that it starts import this module.
"""

import json
import os

import celery
from bubblewrap import run_python

REDIS = f"redis+socket://{os.environ['PEER_REDIS_SOCKET']}"
app = celery.Celery("peer", broker=REDIS, backend=REDIS)
app.conf.worker_prefetch_multiplier = 16

CALL = "\nimport json, sys\nprint(json.dumps(run(**json.loads(sys.argv[1]))))"


def _isolated(source: str, n: int) -> object:
    return json.loads(run_python(source + CALL, json.dumps({"n": n})))


def _unprotected(n: int) -> int:
    return n + 1


isolated = app.task(name="isolated")(_isolated)
unprotected = app.task(name="unprotected")(_unprotected)
