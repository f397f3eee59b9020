"""The peer: a Celery task that runs a reflex in bubblewrap, in a new CPython."""

import json
import os
import subprocess

import celery

REDIS = f"redis+socket://{os.environ['PEER_REDIS_SOCKET']}"
app = celery.Celery("peer", broker=REDIS, backend=REDIS)
app.conf.worker_prefetch_multiplier = 16

# As quick as a new interpreter starts: isolated mode, and no `site`.
SANDBOX = """bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
--symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp
/usr/bin/python3 -I -S -c""".split()
CALL = "\nimport json, sys\nprint(json.dumps(run(**json.loads(sys.argv[1]))))"


def _run_isolated(source: str, inputs: dict[str, int]) -> object:
    command = [*SANDBOX, source + CALL, json.dumps(inputs)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


run_isolated = app.task(name="run_isolated")(_run_isolated)
