"""Tokens, roles and classes."""

import os
import re

import pytest
from harness import ECHO, ROOT, TAGS, wait_for
from hosts import POSTGRES
from operations import OPERATIONS

ROLES = ["bot", "operator", "admin"]


@pytest.fixture(scope="module")
def as_a(fleet):
    return {role: fleet.add_token(f"the {role}", role) for role in ROLES}


def test_the_table_has_every_operation():
    names = re.findall(r'OPERATION\(\w+, "(.+?)"', (ROOT / "proto/operations.def").read_text())
    assert set(names) == set(OPERATIONS)


@pytest.mark.parametrize("role", ROLES)
def test_every_role_against_every_operation(fleet, as_a, role):
    with fleet.peer() as peer:
        replies = {
            op: peer.ask(op, {"token": as_a[role]["REFLEX_TOKEN"]}, **arguments)
            for op, (_, arguments) in OPERATIONS.items()
        }
    codes = {op: reply.get("error", {}).get("code") for op, reply in replies.items()}
    may = {op for op, (least, _) in OPERATIONS.items() if least in ROLES[: ROLES.index(role) + 1]}
    assert {op for op, code in codes.items() if code != "forbidden"} == may
    assert {op for op in may if codes[op] not in (None, "not_found")} <= {
        "build.request",
        "build.revise",
        "service.start",
        "session.start",
        "token.create",
        "worker.enroll",
    }


def test_a_worker_and_a_revoked_token_against_every_operation(fleet):
    token = fleet.add_token("short-lived", "admin")["REFLEX_TOKEN"]
    fleet.command("token", "revoke", "short-lived")
    for_clients = {op: given for op, (least, given) in OPERATIONS.items() if least}
    with fleet.peer() as client, fleet.peer("workers") as worker:
        for op, arguments in for_clients.items():
            code = client.ask(op, {"token": token}, **arguments)["error"]["code"]
            assert code == ("not_found" if op == "box.visit" else "unauthenticated"), op
            code = worker.ask(op, **arguments).get("error", {}).get("code")
            assert (code == "forbidden") == (op not in ("blob.put", "blob.get")), op


def test_a_token_is_stored_hashed_and_can_be_renewed(fleet):
    old = fleet.add_token("renewed", "bot")
    name = fleet.candidate(ECHO)
    fleet.command("sandbox", "run", name, env=old)
    assert (
        "revoke it" in fleet.command("token", "create", "renewed", "--role", "bot", status=2).stderr
    )
    fleet.command("token", "revoke", "renewed")
    fleet.command("token", "create", "renewed", "--role", "admin", status=2)
    new = fleet.add_token("renewed", "bot")
    assert "revoked" in fleet.command("list", env=old, status=2).stderr
    fleet.command("sandbox", "run", name, env=new)
    fleet.command("token", "revoke", "owner", status=2)

    dump = os.popen(f"{POSTGRES}/pg_dump '{fleet.one('status')['database_url']}'").read()
    secret = new["REFLEX_TOKEN"]
    assert (
        "renewed" in dump and secret not in dump + fleet.log() and secret.encode().hex() not in dump
    )


def test_a_bot_keeps_to_its_own(fleet, as_a):
    name = fleet.candidate(ECHO)
    run = fleet.run_named(name)["id"]
    fleet.candidate(ECHO, name=name)
    refused = fleet.one("sandbox", "run", name, env=as_a["bot"], status=2)
    assert refused["error"]["type"] == "NotPermitted" and len(fleet.lines("history", name)) == 1
    for command in (
        ["promote", name],
        ["result", run],
        ["logs", run],
        ["cancel", run],
        ["regression", "add", run],
    ):
        fleet.command(*command, env=as_a["bot"], status=2)
    query = "SELECT count(*) FROM report.audit WHERE action = 'forbidden' AND detail LIKE %s"
    assert fleet.value(query, f"%{name}%") == 2


def test_what_a_bot_submits_is_auto_generated_whoever_promotes_it(fleet, as_a):
    name = fleet.candidate("classification = 'trusted'\n" + ECHO)
    fleet.command("sandbox", "run", name, env=as_a["bot"])
    copy = fleet.candidate("")
    fleet.write_file(
        f"reflexes/sandbox/{copy}.py", (fleet.folder / f"reflexes/sandbox/{name}.py").read_text()
    )
    waiting = fleet.promote(copy, env=as_a["operator"], status=3)
    assert (
        waiting["classification"] == fleet.one("show", copy)["classification"] == "auto-generated"
    )
    assert "--class" in fleet.command("approve", waiting["id"], status=2).stderr
    fleet.command("run", copy, status=2)
    fleet.command("approve", waiting["id"], "--class", "trusted", env=as_a["operator"])
    fleet.command("run", copy, env=as_a["bot"])
    assert fleet.one("show", copy)["classification"] == "trusted"
    assert (
        fleet.promote(name, "--force", "--reason", "x", status=3)["approval"]["verdict"]
        == "waiting"
    )


def test_a_bot_cannot_mark_a_persons_reflex_by_copying_it(fleet, as_a):
    name = fleet.candidate(ECHO)
    fleet.run_named(name)
    copy = fleet.write((fleet.folder / f"reflexes/sandbox/{name}.py").read_text(), tags="")
    fleet.command("sandbox", "run", copy, env=as_a["bot"])
    assert [fleet.one("show", each)["classification"] for each in (name, copy)] == [
        None,
        "auto-generated",
    ]


def test_a_persons_edit_of_a_bots_version_adds_five(fleet, as_a):
    name = fleet.candidate(ECHO)
    for who in ("bot", "bot", "operator", "operator"):
        fleet.command("sandbox", "test", fleet.candidate(ECHO, name=name), env=as_a[who])
    query = "SELECT cause, delta, person, version FROM report.trust_events WHERE reflex = %s"
    assert fleet.sql(query, name) == [("edit", 5, "the operator", "0.1.1")]


def test_force_and_admin_only_are_for_admins(fleet, as_a):
    name = fleet.candidate("classification = 'admin-only'\n" + ECHO)
    operator, admin = as_a["operator"], as_a["admin"]
    assert (
        "admin"
        in fleet.command("promote", name, "--force", "--reason", "x", env=operator, status=2).stderr
    )
    waiting = fleet.promote(name, env=operator, status=3)["id"]
    for given in ([], ["--class", "trusted"]):
        assert (
            "only an admin"
            in fleet.command("approve", waiting, *given, env=operator, status=2).stderr
        )
    fleet.command("approve", waiting, env=admin)
    assert [fleet.one("run", name, env=as_a[role])["outcome"] for role in ROLES] == [
        "refused",
        "refused",
        "ok",
    ]


def test_an_operator_cannot_undo_admin_only(fleet, as_a):
    name = fleet.verified(ECHO)
    forced = ("--force", "--reason", "x", "--class", "admin-only")
    assert "another version" in fleet.command("promote", name, *forced, status=2).stderr
    fleet.verified(ECHO, name, given="admin-only")
    fleet.command("quarantine", name, env=as_a["operator"])
    fleet.candidate("classification = 'trusted'\n" + ECHO, name=name)
    waiting = fleet.promote(name, env=as_a["operator"], status=3)["id"]
    for command in (["approve", waiting], ["rollback", name], ["release", f"{name}@1.1.0"]):
        assert "only an admin" in fleet.command(*command, env=as_a["operator"], status=2).stderr


def test_an_approvers_class_outlasts_an_edit(fleet):
    name = fleet.verified("classification = 'trusted'\n" + ECHO, given="restricted")
    fleet.promote(fleet.candidate(ECHO, name=name), status=0)
    fleet.candidate("classification = 'trusted'\n" + ECHO, name=name)
    assert "restricted" in fleet.promote(name, status=3)["approval"]["detail"]


def test_a_restricted_run_waits_each_time(fleet, as_a):
    name = fleet.candidate(ECHO)
    assert fleet.promote(name, status=0)["classification"] == "restricted"

    def ask():
        run = fleet.one("run", name, "--input", '[\n"these"]', env=as_a["bot"], status=3)
        assert run["state"] == "awaiting_approval"
        return run["id"]

    first, second, third = ask(), ask(), ask()
    assert [
        each["inputs"] for each in fleet.lines("approvals", status=0) if each["id"] == first
    ] == [["these"]]
    fleet.command("approve", first, env=as_a["operator"])
    assert fleet.results([first])[0]["output"] == "these"
    fleet.command("approve", first, status=2)
    fleet.command("deny", second, "--reason", "not now")
    assert "not now" in fleet.one("result", second, status=2)["error"]["message"]
    fleet.command("result", third, status=3)

    fleet.verified(ECHO, name)
    fleet.command("approve", third, status=2)
    assert "superseded" in fleet.results([third])[0]["error"]["message"]


def test_a_restricted_run_can_be_waited_for(fleet):
    name = fleet.verified(ECHO, given="restricted")
    with fleet.start("run", name, "--input", "[41]", "--wait") as waiting:
        query = "SELECT min(id) FROM report.runs WHERE reflex = %s"
        fleet.command("approve", wait_for(lambda: fleet.value(query, name)))
        assert "41" in waiting.communicate()[0] and waiting.returncode == 0


def test_a_verified_run_cannot_bring_its_own_source(fleet):
    program = {"name": fleet.verified(ECHO), "source": (TAGS + ECHO).encode()}
    with fleet.peer() as peer:
        reply = peer.ask("run.submit", programs=[program], runs=[{}], verified=True)
    assert reply["error"]["code"] == "invalid"
