"""The outbox, with a real web server and a real mail server on loopback."""

import email
import email.policy
import hashlib
import hmac
import http.server
import json
import socket
import subprocess
import threading

import pytest
from aiosmtpd.controller import Controller
from harness import BUILD, ECHO, TAGS, wait_for


class Receivers:
    """Each turns messages away until it is told to accept them."""

    def __init__(self):
        self.accepting = False
        self.posts, self.mails = [], []

    async def handle_DATA(self, server, session, envelope):
        if not self.accepting:
            return "451 later"
        self.mails.append(
            (
                envelope.rcpt_tos,
                email.message_from_bytes(envelope.content, policy=email.policy.default),
            )
        )
        return "250 OK"


@pytest.fixture
def receivers():
    found = Receivers()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            accepting = found.accepting
            if accepting:
                found.posts.append((self.headers["X-Reflex-Signature"], body))
            self.send_response(204 if accepting else 503)
            self.end_headers()

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mail = Controller(found, hostname="127.0.0.1", port=port)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as web:
        found.settings = {
            "REFLEX_WEBHOOK_URL": f"http://127.0.0.1:{web.server_port}/hunter2",
            "REFLEX_WEBHOOK_SECRET": "hunter2",
            "REFLEX_SMTP_URL": f"smtp://127.0.0.1:{port}",
            "REFLEX_MAIL_FROM": "fleet@example.org",
            "REFLEX_MAIL_TO": "a@example.org, b@example.org",
        }
        mail.start()
        threading.Thread(target=web.serve_forever).start()
        yield found
        web.shutdown()
        mail.stop()


@pytest.mark.long
def test_each_event_arrives_through_an_outage_and_a_restart(receivers, new_fleet):
    fleet = new_fleet(**receivers.settings)
    name = "grüße_" + "x" * 60
    fleet.candidate(
        "def run(n=1): return 1 / n", name=name, tags=TAGS.replace('s": False', 's": True')
    )
    fleet.command("approve", fleet.promote(name, status=3)["id"], "--class", "trusted")
    fleet.lines("run", name, "--inputs", fleet.write_inputs([[0]] * 5))
    assert fleet.one("show", name)["state"] == "verified"
    fleet.command("quarantine", name, "--reason", "bad\r\nBcc: c@example.org\r\n.\r\nmore")

    wait_for(lambda: fleet.value("SELECT count(error) FROM report.notifications") == 8)
    fleet.command("down")
    receivers.accepting = True
    fleet.command("up")
    # One that was cut off in mid-transfer is due again only after a while.
    fleet.sql("UPDATE fleet.delivery SET due_at = now() WHERE due_at IS NOT NULL")
    wait_for(lambda: fleet.value("SELECT count(delivered_at) FROM report.notifications") == 8)

    events = {"approval_needed", "promoted", "failing", "quarantined"}
    assert {json.loads(body)["event"] for _, body in receivers.posts} == events
    for signature, body in receivers.posts:
        assert signature == "sha256=" + hmac.new(b"hunter2", body, hashlib.sha256).hexdigest()
    mails = {mail["Subject"]: (to, mail) for to, mail in receivers.mails}
    assert mails.keys() == {f"[reflex] {event}: {name} 1.0.0" for event in events}
    to, mail = mails[f"[reflex] quarantined: {name} 1.0.0"]
    assert to == ["a@example.org", "b@example.org"] and not mail["Bcc"]
    assert mail.get_body().get_content().strip().endswith("more")
    assert "hunter2" not in fleet.log() + str(fleet.sql("TABLE report.notifications"))
    assert b"hunter2" not in open(f"/proc/{fleet.pid('worker')}/environ", "rb").read()


def test_with_no_channel_the_log_and_the_view_have_it(fleet):
    name = fleet.verified(ECHO)
    wait_for(lambda: f"{name} 1.0.0 is promoted" in fleet.log())
    query = "SELECT event, channel FROM report.notifications WHERE message LIKE %s"
    assert fleet.sql(query, f"{name}%") == [("promoted", None)]


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"REFLEX_WEBHOOK_URL": "http://127.0.0.1:9"}, "REFLEX_WEBHOOK_SECRET"),
        ({"REFLEX_WEBHOOK_URL": "file:///x", "REFLEX_WEBHOOK_SECRET": "x"}, "https://"),
        ({"REFLEX_MAIL_TO": "a@example.org"}, "REFLEX_SMTP_URL"),
    ],
)
def test_half_a_channel_is_refused_at_start(settings, words):
    environment = {"REFLEX_DATABASE_URL": "postgresql:///none?host=/nonexistent", **settings}
    done = subprocess.run(
        BUILD / "bin/reflex-scheduler", env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode != 0 and words in done.stderr
