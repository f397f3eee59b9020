"""What a person reads, where other tests read --json."""

import uuid

import careless
from harness import ECHO, ROOT, TAGS
from repositories import BUG, CALC, CALCULATOR, NAME_OF_ADD


def shows(fleet, command, *wanted, status=0):
    said = fleet.command(*command.split(), status=status).stdout
    assert all(words in said for words in wanted), said
    return said


def test_a_run_that_waits_for_a_person(fleet):
    name = fleet.verified(ECHO, given="restricted")
    run = fleet.one("run", name, "--input", "[7]", status=3)["id"]
    shows(fleet, "approvals", f"{name} 1.0.0  awaiting_approval  run {run}", "inputs  [7]")
    assert "--class is for" in fleet.command("approve", run, "--class", "trusted", status=2).stderr
    assert fleet.one("deny", run)["kind"] == "run"
    assert name not in shows(fleet, "approvals")


def test_versions_and_pins(fleet):
    name = fleet.write(ECHO)
    run = fleet.run_named(name, [4])["id"]
    fleet.command("regression", "add", run)
    shows(fleet, f"regression list {name}", f"{run}  {name}", "[4]", "→ 4")
    fleet.command("regression", "remove", run)
    shows(fleet, f"regression list {name}", "No run is pinned")
    later = fleet.run_named(fleet.write("def run(): return 5", name))["version"]
    shows(fleet, f"sandbox diff {name} 0.1.0 {later}", f"-{ECHO}", "+def run(): return 5")
    assert "+def run()" in fleet.one("sandbox", "diff", name, "0.1.0", later)["diff"]


def test_a_bots_readings(fleet):
    bot = f"bot_{uuid.uuid4().hex[:12]}"
    shows(fleet, f"bot report {bot} --roi 1", "healthy", "1, which begins its baseline")
    shows(fleet, f"bot report {bot} --roi 0.5", "degraded", "past roi_drop", status=1)


def test_a_token_is_shown_once(fleet):
    name = f"t_{uuid.uuid4().hex[:12]}"
    token = shows(fleet, f"token create {name} --role bot", "rfx_").strip()
    assert fleet.one("token", "revoke", name)["changed"]
    [line] = [line for line in shows(fleet, "token list").splitlines() if name in line]
    assert "bot" in line and "revoked" in line and token not in line


def test_a_services_errors_and_health(fleet):
    service = f"s_{uuid.uuid4().hex[:12]}"
    source = "def init(): return 0\ndef divide(state): return 1 / state"
    folder = fleet.write_file(f"{service}/sums.py", TAGS + source).parent
    fleet.command("service", "start", service, folder)
    again = fleet.one("service", "start", service, ROOT / "examples/services/counter/v1")
    assert again == {"result": "already_started", "service": service}
    failed = fleet.command("service", "call", service, "divide", status=1)
    assert "ZeroDivisionError" in failed.stdout and "1 / state" in failed.stdout
    shows(fleet, f"service list --prefix {service}", service, "running")
    shows(fleet, f"service health {service}", "running", "memory", "left out: the model's summary")
    fleet.command("service", "stop", service)


def test_templates(fleet):
    fleet.command("box", "template", "create", "roomy", "--memory", 777)
    shows(fleet, "box template list", "python-base-v1", "roomy", "777")
    fleet.command("box", "template", "delete", "roomy")
    assert "roomy" not in shows(fleet, "box template list")


def test_doctor(fleet):
    shows(fleet, "doctor", "namespaces", "seccomp", "an allow-list of system calls")


def test_output_that_cannot_be_written_is_an_error(fleet):
    with open("/dev/full", "w") as full:
        done = fleet.command("doctor", stdout=full, status=None)
    assert done.returncode != 0 and "cannot write to standard output" in done.stderr


def test_a_patchs_findings_are_brief_and_then_beside_the_diff(fleet):
    patch = careless.patch(fleet)
    id, found = patch["id"], careless.finding(patch, "behaviour", "label")
    place = f"shop.py:{found['line']}: "
    wanted = "scrutiny strict", f"{found['number']}. {place}", f"`reflex replay {id} [N]`"
    brief = shows(fleet, f"patch show {id}", *wanted, status=1)
    assert brief.count(found["message"]) == 1 and "@@" not in brief

    whole = shows(fleet, f"approvals {id}", "! marks a line", "~ marks a line", found["advice"])
    lines = whole.splitlines()
    assert [line for line in lines if line.startswith("  ! ") and line[4] in "+-"] == [
        "  ! -    if count < 0:",
        '  ! -        raise ValueError("negative")',
        "  ! +" + careless.UNTESTED.replace("\x1b", "\\x1b"),
    ]
    assert "becomes" in lines[lines.index("  ~ +    cents = amount * 100") + 1]
    assert all(it["change"] in whole for it in patch["checks"][-1]["evidence"]["survivors"])
    row = next(n for n, it in enumerate(lines) if f"│ {found['number']}. behaviour, {place}" in it)
    above = next(line for line in reversed(lines[:row]) if "│" not in line)
    source = careless.PATCH["shop.py"].splitlines()[found["line"] - 1]
    assert above[5:] == source.replace("\x1b", "\\x1b") and "\x1b" not in whole


def test_a_promotions_finding_is_under_its_line(fleet):
    promotion = careless.promotion(fleet)
    said = shows(fleet, f"approvals {promotion['id']}", "scrutiny standard", "reflex replay")
    assert "if count > 10 else count * 5\n      │ 1. behaviour, " in said
    fleet.command("deny", promotion["id"])


def test_an_accepted_patch_stays_short_and_names_what_it_fixed(new_repo):
    repository = new_repo({**CALCULATOR, **BUG}, scrutiny="standard")
    said = repository.fleet.command(*repository.arguments({"calc.py": CALC})).stdout
    assert f"fixed:\n    {NAME_OF_ADD}\n" in said and "replay" not in said
    assert len(said.splitlines()) <= 8, said
