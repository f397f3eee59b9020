"""What deploy/ has for systemd and Prometheus. tests/vm/run and tests/kubernetes try the rest."""

import json
import re
import socket
import subprocess

from harness import DEADLINE_S, ROOT

ALERTS = ROOT / "deploy/alerts.yaml"


def test_a_daemon_tells_systemd_that_it_is_ready(fleet, new_daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.settimeout(DEADLINE_S)
        systemd.bind(str(path := tmp_path / "n"))
        new_daemon("scheduler", REFLEX_DATABASE_URL=fleet.database_url(), NOTIFY_SOCKET=path)
        assert systemd.recv(99) == b"READY=1"


def test_each_alert_is_quiet_until_its_trouble(tmp_path):
    series = {
        'up{job="reflex"}': (1, 0),
        'reflex_workers{state="ready"}': (2, 0),
        'reflex_workers{state="troubled"}': (0, 2),
        'reflex_queue_jobs{state="queued"}': (5, 5),
        'reflex_queue_oldest_age_seconds{state="queued"}': (1, 999),
        'reflex_jobs_total{kind="run",outcome="lost"}': (3, 3),
        'reflex_jobs_total{kind="test",outcome="lost"}': ("_", 1),
    }
    served = (ROOT / "gateway/api/metrics.c").read_text()
    assert all(f'"{name}"' in served for name in re.findall(r"reflex_\w+", ALERTS.read_text()))
    firing = 'count(ALERTS{alertstate="firing"})'
    test = {
        "interval": "1m",
        "input_series": [
            {"series": name, "values": f"{well}x20 {ill}x20"}
            for name, (well, ill) in series.items()
        ],
        "promql_expr_test": [
            {"expr": firing, "eval_time": "19m", "exp_samples": []},
            {"expr": firing, "eval_time": "30m", "exp_samples": [{"labels": "{}", "value": 5}]},
        ],
    }
    (tmp_path / "test").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test"], check=True)
