"""What deploy/ has for daemons and Prometheus. tests/vm/run and tests/kubernetes try the rest."""

import json
import re
import socket
import subprocess

import pytest
import yaml
from harness import DEADLINE_S, ROOT, Fleet, needs_root
from hosts import Network

ALERTS = ROOT / "deploy/alerts.yaml"


def test_a_daemon_tells_systemd_that_it_is_ready(fleet, new_daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.settimeout(DEADLINE_S)
        systemd.bind(str(path := tmp_path / "n"))
        new_daemon("scheduler", REFLEX_DATABASE_URL=fleet.database_url(), NOTIFY_SOCKET=path)
        assert systemd.recv(99) == b"READY=1"


def kubernetes_gateway():
    """Returns the gateway's settings, and the port and the path that must answer."""
    deployment = next(yaml.safe_load_all((ROOT / "deploy/kubernetes/gateway.yaml").read_text()))
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    probe = container["readinessProbe"]["httpGet"]
    return {each["name"]: each["value"] for each in container["env"]}, probe["port"], probe["path"]


def compose_gateway():
    service = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["gateway"]
    [(published_on, _, port)] = (each.split(":") for each in service["ports"])
    assert published_on == "127.0.0.1"
    return service["environment"], port, "/healthz"


@needs_root
@pytest.mark.parametrize("read", [kubernetes_gateway, compose_gateway])
def test_a_manifests_gateway_answers_from_outside(fleet, new_daemon, tmp_path, read):
    settings, port, path = read()
    with Network() as network:
        pod, node = network.add("pod", "10.0.0.1"), network.add("node", "10.0.0.2")
        settings["REFLEX_BROKER"] = fleet.one("status")["broker"]
        new_daemon("gateway", through=pod.through, **settings).await_event("ready")
        curl = Fleet(tmp_path, program="curl", through=node.through)
        answer = curl.command("-sS", f"http://{pod.address}:{port}{path}")
    assert json.loads(answer.stdout) == {"ok": True}


@needs_root
def test_plain_http_off_loopback_is_refused(new_fleet, new_daemon):
    def names_the_remedies(message):
        return "REFLEX_TLS_CERT" in message and "REFLEX_TLS_PROXY" in message

    fleet = new_fleet(slots=0)
    fleet.expected_errors = ["start_failed"]
    with Network() as network:
        host = network.add("fleet", "10.0.0.1")
        for setting, where in [("REFLEX_HTTP", ":7451"), ("REFLEX_BOX_HTTP", "10.0.0.1:7452")]:
            settings = {"REFLEX_BROKER": f"ipc://{fleet.folder}/broker", setting: where}
            gateway = new_daemon("gateway", ["start_failed"], through=host.through, **settings)
            message = gateway.await_event("start_failed")["message"]
            assert setting in message and names_the_remedies(message)
            assert gateway.process.wait() != 0
        for options, settings in [(["--http", host.address], {}), ([], {"REFLEX_BOX_HTTP": ":1"})]:
            refused = fleet.command("up", *options, env=settings, through=host.through, status=None)
            assert refused.returncode != 0 and names_the_remedies(refused.stderr)


def test_each_alert_is_quiet_until_its_trouble(tmp_path):
    series = {
        'up{job="reflex"}': (1, 0),
        'reflex_workers{state="ready"}': (2, 0),
        'reflex_workers{state="troubled"}': (0, 2),
        'reflex_queue_jobs{state="queued"}': (5, 5),
        'reflex_queue_oldest_age_seconds{state="queued"}': (1, 999),
        'reflex_projects{state="troubled"}': (0, 1),
        'reflex_projects{state="ok"}': (1, 1),
        'reflex_landing_oldest_age_seconds{state="testing"}': (60, 9999),
        'reflex_landing_oldest_age_seconds{state="awaiting_approval"}': (9999, 9999),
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
            {"expr": firing, "eval_time": "32m", "exp_samples": [{"labels": "{}", "value": 7}]},
        ],
    }
    (tmp_path / "test").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test"], check=True)
