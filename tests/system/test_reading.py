"""What a bot may read: what it has sent, and what has been promoted."""

import base64
import hashlib
import json
import uuid

import pytest
from harness import ECHO, TAGS, Fleet

# Enough to make a source, or any other value, travel as a chunk.
PADDING = "#" * 5000


@pytest.fixture(scope="module")
def bots(fleet):
    return [fleet.add_token(name, "bot") for name in ("writer", "reader")]


@pytest.fixture
def ask(fleet):
    with fleet.peer() as peer:
        yield lambda bot, op, **given: peer.ask(op, {"token": bot["REFLEX_TOKEN"]}, **given)


def draft(fleet, bot, name=None):
    """Runs a new version, and returns its name, its file and a word that only that file has."""
    secret = f"secret_{uuid.uuid4().hex}"
    name = fleet.candidate("", name=name)
    source = f'"""{secret}"""\n{TAGS}{ECHO}\n{PADDING}\n'.encode()
    fleet.write_file(f"reflexes/sandbox/{name}.py", source)
    fleet.command("sandbox", "run", name, env=bot)
    return name, source, secret


def reference(content):
    return b"\0" + len(content).to_bytes(8, "big") + hashlib.sha256(content).digest()


def code(reply):
    return reply.get("error", {}).get("code")


def test_no_answer_tells_a_bot_of_anothers_draft(fleet, bots, ask):
    writer, reader = bots
    name, source, secret = draft(fleet, writer)
    promotion = fleet.promote(name, env=writer, status=3)["id"]

    def answers(bot):
        replies = [
            ask(bot, op, name=name)
            for op in ("reflex.source", "reflex.show", "reflex.history", "reflex.explain")
        ]
        replies.append(ask(bot, "reflex.list", after=name[:-1], limit=5))
        replies += [ask(bot, op, id=promotion) for op in ("promotion.get", "promotion.tests")]
        for verified in (False, True):
            sent = ask(bot, "run.submit", programs=[{"name": name}], runs=[{}], verified=verified)
            replies.append(ask(bot, "run.get", ids=sent["ok"]["ids"], wait_ms=50000))
        return repr(replies)

    digest = repr(hashlib.sha256(source).digest())[2:-1]
    own, others = answers(writer), answers(reader)
    assert secret in own and digest in own
    assert secret not in others and digest not in others
    assert code(ask(reader, "reflex.source", name=name)) == "forbidden"
    assert code(ask(reader, "promotion.request", name=name)) == "forbidden"
    fleet.command("sandbox", "diff", name, "0.1.0", "0.1.0", env=reader, status=2)

    fleet.command("approve", promotion, "--class", "trusted")
    assert fleet.one("show", name, env=reader)["summary"] == secret
    fleet.command("edit", name, env=reader)
    assert (fleet.folder / f"reflexes/sandbox/{name}.py").read_bytes() == source


def test_two_bots_that_send_one_file_both_read_it(fleet, bots, ask):
    writer, reader = bots
    name, source, _ = draft(fleet, writer)
    copy = fleet.write(source.decode(), tags="")
    fleet.command("sandbox", "run", copy, env=reader)
    for bot in bots:
        for each in (name, copy):
            assert ask(bot, "reflex.source", name=each)["ok"]["source"] == reference(source)


def test_a_bots_name_does_not_open_a_persons_draft(fleet, bots, ask):
    writer = bots[0]
    name = draft(fleet, writer)[0]
    fleet.command("sandbox", "test", name, env=writer)
    draft(fleet, {}, name)
    fleet.write_file(f"tests/reflex/{name}_tests.py", "def test_it(): assert False")
    promotion = fleet.promote(name, status=1)["id"]
    assert "ok" in ask(writer, "reflex.source", name=name, version="0.1.0")
    for op in ("reflex.source", "reflex.explain", "promotion.request"):
        assert code(ask(writer, op, name=name)) == "forbidden", op
    assert code(ask(writer, "run.submit", programs=[{"name": name}], runs=[{}])) == "forbidden"
    assert code(ask(writer, "promotion.get", id=promotion)) == "forbidden"


def test_a_bots_sync_writes_only_what_it_may_read(new_fleet, tmp_path):
    fleet = new_fleet(slots=1)
    writer, reader = (fleet.add_token(name, "bot") for name in ("writer", "reader"))
    public = fleet.verified(ECHO)
    secrets = [draft(fleet, writer)[2], draft(fleet, {}, public)[2]]
    elsewhere = Fleet(tmp_path, REFLEX_BROKER=fleet.one("status")["broker"], **reader)
    (tmp_path / "reflexes/sandbox").mkdir(parents=True)
    elsewhere.command("sync")
    written = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert (tmp_path / f"reflexes/verified/{public}.py").exists()
    assert not any(secret in written for secret in secrets)


def test_a_hash_does_not_open_a_chunk(fleet, bots, ask):
    writer, reader = bots
    source = draft(fleet, writer)[1]
    digest, stolen = hashlib.sha256(source).digest(), reference(source)
    assert ask(writer, "blob.get", hash=digest)["ok"]["chunk"] == source
    assert ask(writer, "blob.missing", hashes=[digest])["ok"]["missing"] == []
    assert code(ask(reader, "blob.get", hash=digest)) == "not_found"
    assert ask(reader, "blob.missing", hashes=[digest])["ok"]["missing"] == [0]

    tree = json.dumps([{"path": "a", "payload": base64.b64encode(stolen).decode()}]).encode()
    own = {"name": f"r_{uuid.uuid4().hex}", "source": (TAGS + ECHO).encode()}
    for program, run in (
        ({**own, "source": stolen}, {}),
        (own, {"inputs": stolen}),
        ({**own, "tests": tree}, {}),
        ({**own, "env": "e", "env_files": tree}, {}),
    ):
        assert code(ask(reader, "run.submit", programs=[program], runs=[run])) == "not_found"
    assert code(ask(reader, "tree.survey", tree=digest)) == "not_found"
    ask(reader, "blob.put", chunk=digest)
    assert code(ask(reader, "tree.survey", tree=reference(digest))) == "not_found"


def test_a_bot_reads_its_own_large_results(fleet, bots):
    name = fleet.write("def run(text):\n open('kept', 'w').write(text * 2)\n return text * 3")
    given = ("--input", json.dumps([PADDING]))
    run = fleet.one("sandbox", "run", name, *given, env=bots[0], status=0)
    assert run["output"] == PADDING * 3
    fleet.command("result", run["id"], "--files", name, env=bots[0])
    assert (fleet.folder / name / "kept").read_text() == PADDING * 2


def test_a_tree_that_a_person_uploads_is_for_whoever_has_its_id(bots, ask):
    content = uuid.uuid4().bytes
    digest = hashlib.sha256(content).digest()
    for chunk in (content, digest):
        ask({"REFLEX_TOKEN": None}, "blob.put", chunk=chunk)
    assert "ok" in ask(bots[1], "tree.survey", tree=reference(digest))


def test_a_bot_reads_no_job_verdict_or_cached_result_of_another(fleet, new_repo, ask):
    files = {"run.sh": f"echo {uuid.uuid4().hex}"}
    own, other = (new_repo(files, test_command="sh run.sh") for _ in range(2))
    owner, stranger = (fleet.add_token(repo.bot, "bot") for repo in (own, other))
    patch = own.submit({"a": PADDING}, "accepted", env=owner)
    run = json.loads(own.ci("--json", "--", "sh", "run.sh", env=owner).stdout)
    name = draft(fleet, owner)[0]
    promotion = fleet.promote(name, env=owner, status=3)
    diff = ask(owner, "patch.get", id=patch["id"], with_diff=True)["ok"]["diff"]

    # The same base and command give the other bot no share in the first one's result.
    second = other.submit({"b": "x"}, "accepted", env=stranger)
    assert not second["before"]["cached"] and second["before"]["tree"] == patch["before"]["tree"]
    assert own.submit({"c": "x"}, "accepted", env=owner)["before"]["job"] == patch["before"]["job"]

    jobs = [job["id"] for job in patch["jobs"]] + run["jobs"]
    jobs.append(promotion["tests"]["evidence"]["job"])
    requests = [("run.get", {"ids": [job]}) for job in jobs]
    requests += [(op, {"id": job}) for op in ("run.logs", "run.submission") for job in jobs]
    requests += [(op, {"id": run["id"]}) for op in ("ci.get", "ci.artifacts", "ci.cancel")]
    requests += [(op, {"id": promotion["id"]}) for op in ("promotion.get", "promotion.tests")]
    requests += [("patch.get", {"id": patch["id"]}), ("blob.get", {"hash": diff[9:]})]
    for op, given in requests:
        assert "ok" in ask(owner, op, **given), op
        assert code(ask(stranger, op, **given)) == "not_found", op
    for op, key, given in ("ci.list", "runs", {}), ("promotion.list", "promotions", {"name": name}):
        assert ask(owner, op, **given)["ok"][key] and not ask(stranger, op, **given)["ok"][key]


def test_a_bot_reads_what_an_operator_submits_for_it(fleet, new_repo, ask):
    """The operator's cached result serves both bots, so both may read that job and no other."""
    files = {"run.sh": f"echo {uuid.uuid4().hex}"}
    repos = [new_repo(files, test_command="sh run.sh") for _ in range(2)]
    first, second = (repo.submit({"a": "x"}, "accepted") for repo in repos)
    assert second["before"]["job"] == first["before"]["job"]
    bot = fleet.add_token(repos[1].bot, "bot")
    assert "ok" in ask(bot, "patch.get", id=second["id"])
    assert "ok" in ask(bot, "run.get", ids=[job["id"] for job in second["jobs"]])
    assert code(ask(bot, "run.get", ids=[first["after"]["job"]])) == "not_found"
