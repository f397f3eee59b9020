"""Projects and their secrets: who gets a secret, and where it must never be found."""

import base64
import contextlib
import hashlib
import json
import os
import subprocess
from pathlib import Path

import msgpack
import pytest
from harness import Fleet, descendants, wait_for
from hosts import POSTGRES
from reflex_fleet import Client, FleetError
from repositories import Repository

KEY = 'k3y/"' + os.urandom(14).hex() + "\\é"
# Every form of the secret that keeps letters and digits as they are has this in it.
CORE = KEY[5:-2]
PEM = "-----BEGIN KEY-----\r\n" + base64.encodebytes(os.urandom(96)).decode() + "end\n"
WANTS = "test: pytest -q -s\nsecrets: [KEY, PEM]\nhosts: [API.example.com:443]\n"
BUILDS = """
setup: echo "set-up sees [$KEY]"
build: echo "build sees [$KEY]"
artifacts: [out]
caches: [~/cache]
"""
CARELESS = """
    import base64, hashlib, json, os, pathlib, sys, time, urllib.parse
    import pytest
    KEY, PEM = os.environ.get("KEY", "none"), os.environ.get("PEM", "none")

    def test_prints():
        print("digest", hashlib.sha256((KEY + PEM).encode()).hexdigest())
        print("other", os.environ.get("OTHER"), os.environ.get("GIVEN"))
        for form in (repr, json.dumps, urllib.parse.quote):
            print("form", form(KEY))
        print("basic", base64.b64encode(f"user:{KEY}".encode()).decode(), PEM, file=sys.stderr)
        for at in range(0, len(KEY), 9):
            print(KEY[at : at + 9], end="", flush=True)
            time.sleep(0.01)

    def test_writes():
        cache = pathlib.Path.home() / "cache"
        cache.mkdir(exist_ok=True)
        (cache / "key").write_text(KEY)
        os.mkdir("out")
        pathlib.Path("out/key.bin").write_bytes(b"\\xff[" + KEY.encode() + b"]")
        pathlib.Path("out/public.txt").write_text("-----BEGIN KEY-----")
        pathlib.Path("out", KEY.encode().hex()).touch()

    @pytest.mark.parametrize("key", [KEY])
    def test_compares(key):
        assert key == "none"
"""
SHOW = ("--", "sh", "-c", 'printf %s "$KEY" | sha256sum')


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def set_secret(fleet, name, value, project="shop", **options):
    """The value goes through a pipe, so that no file has it."""
    reading, writing = os.pipe()
    os.write(writing, value.encode() if isinstance(value, str) else value)
    os.close(writing)
    with open(reading) as given:
        return fleet.command("secret", "set", name, "--project", project, stdin=given, **options)


@pytest.fixture(scope="module")
def shop(prepare, tmp_path_factory):
    """A repository whose project has its secrets, on a fleet of its own."""
    with contextlib.closing(Fleet(prepare("projects"))) as fleet:
        fleet.command("up", "--slots", 2)
        fleet.command("project", "add", "shop")
        fleet.command("project", "set", "shop", "hosts=api.example.com")
        for name, value in (("KEY", f"\ufeff{KEY}\r\n"), ("PEM", PEM), ("OTHER", "not asked for")):
            set_secret(fleet, name, value)
        files = {"reflex.yaml": WANTS, "test_careless.py": CARELESS}
        yield Repository(fleet, tmp_path_factory.mktemp("shop", False), files, {"reruns": 0})


def all_that_is_kept(fleet):
    """Returns a dump of the database, its write-ahead log, and the daemons' logs."""
    dump = subprocess.check_output([f"{POSTGRES}/pg_dump", fleet.database_url()])
    data = fleet.folder / ".reflex"
    files = [*data.glob("*.log"), *data.glob("postgres/pg_wal/0*"), data / "state.json"]
    return b"".join([dump, *(path.read_bytes().rstrip(b"\0") for path in files)])


def test_the_tests_get_their_secrets_and_nothing_keeps_them(shop, new_repo, tmp_path):
    fleet = shop.fleet
    repository = new_repo({"reflex.yaml": WANTS + BUILDS, "test_careless.py": CARELESS}, on=fleet)
    given = ("--setenv", "KEY=overridden", "--setenv", "GIVEN=kept", "--artifacts", tmp_path)
    done = repository.ci("--project", "shop", "--json", *given, status=1)
    run, printed = json.loads(done.stdout), done.stderr
    assert f"digest {digest(KEY + PEM)}" in printed and "other None kept" in printed
    assert "set-up sees []" in printed and "build sees [***]" in printed
    assert "form '***'\nform \"***\"\nform ***\n***" in printed and "basic dXNlcjp***" in printed
    [failure] = [test for test in run["tests"] if test["outcome"] == "failed"]
    assert "test_compares[" in failure["name"] and "***" in failure["name"] + failure["detail"]
    hosts = fleet.value("SELECT hosts FROM fleet.job WHERE id = %s", run["jobs"][0])
    assert hosts == "API.example.com:443"

    saved = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    stars = b"*" * len(KEY.encode())
    assert saved == {"key.bin": b"\xff[" + stars + b"]", "public.txt": b"-----BEGIN KEY-----"}
    assert "held a secret" in printed and "its name holds a secret" in printed

    # A dump writes binary columns in hexadecimal, and PostgreSQL may compress what is in the log.
    kept = all_that_is_kept(fleet) + (done.stdout + printed).encode()
    assert b"test_compares" in kept and b"build sees".hex().encode() in kept
    key_file = fleet.folder / ".reflex/secrets.key"
    for value in (CORE[:12], CORE[-12:], PEM.split()[2], key_file.read_text().strip()):
        once = value.encode().hex().encode()
        assert not any(form in kept for form in (value.encode(), once, once.hex().encode()))
    assert key_file.stat().st_mode & 0o777 == 0o600
    for role in ("postgres", "gateway", "worker"):
        assert b"SECRETS_KEY" not in Path(f"/proc/{fleet.pid(role)}/environ").read_bytes()

    def cached():
        listing = ("--", "sh", "-c", "mkdir -p ~/cache; ls ~/cache; touch ~/cache/harmless")
        return repository.ci("--project", "shop", *listing).stdout.partition("]\n")[2].split()

    assert cached() == []
    repository.commit({"reflex.yaml": BUILDS})
    assert (cached(), cached()) == ([], ["harmless"])


def test_a_running_job_has_its_secrets_in_no_command_line_and_no_row(shop):
    fleet = shop.fleet
    command = ("--", "sh", "-c", 'echo "$KEY started"; sleep 600')
    run = json.loads(shop.ci("--project", "shop", "--no-wait", "--json", *command).stdout)["id"]
    wait_for(lambda: fleet.sql("SELECT 1 FROM fleet.log WHERE position('*** started' IN data) > 0"))
    lines = b""
    for pid in descendants(fleet.pid("worker")):
        with contextlib.suppress(OSError):
            lines += Path(f"/proc/{pid}/cmdline").read_bytes()
    assert b"600" in lines and CORE.encode() not in lines
    row = fleet.value("SELECT queue::text FROM fleet.queue WHERE secret_ids IS NOT NULL")
    assert CORE not in row and CORE.encode().hex() not in row
    fleet.command("ci", "cancel", run)


def test_a_patch_and_an_untrusted_run_get_nothing(shop):
    fleet, without = shop.fleet, f"digest {digest('nonenone')}"
    as_bot = fleet.add_token(shop.bot, "bot")
    fleet.command("project", "set", "shop", f"tokens={shop.bot}")
    first = fleet.value("SELECT max(id) FROM fleet.job")
    assert without in shop.ci("--project", "shop", "--untrusted").stdout
    shop.submit({"README": "Words.\n"}, "accepted", env=as_bot)
    jobs = fleet.sql("SELECT id, hosts FROM fleet.job WHERE id > %s AND kind = 'command'", first)
    assert len(jobs) == 3 and {hosts for _, hosts in jobs} == {None}
    assert all(without in run["stdout"] for run in fleet.results([id for id, _ in jobs]))


def test_a_run_is_told_which_grant_it_lacks(shop):
    fleet = shop.fleet
    as_bot = fleet.add_token("runner", "bot")

    def refusal(*options, **keywords):
        return shop.ci(*options, *SHOW, status=125, **keywords).stderr

    assert shop.folder.name == "shop" and "--project" in refusal()
    assert "reflex project add bare" in refusal("--project", "bare")
    fleet.command("project", "add", "bare")
    assert "tokens=" in refusal("--project", "bare", env=as_bot)
    assert "may not add runs to the project 'shop'" in refusal("--untrusted", env=as_bot)
    assert fleet.lines("ci", "list", env=as_bot, status=0) == []
    fleet.command("project", "set", "bare", "tokens=runner", "hosts=api.example.com:80")
    assert "secret set KEY --project bare" in refusal("--project", "bare", env=as_bot)
    for name in ("KEY", "PEM"):
        set_secret(fleet, name, "that of bare", "bare")
    assert "hosts=api.example.com:80,API.example.com:443" in refusal("--project", "bare")
    fleet.command("project", "set", "bare", "hosts=api.example.com:443")
    assert digest("that of bare") in shop.ci("--project", "bare", *SHOW, env=as_bot).stdout

    assert "--project" in fleet.command("secret", "remove", "KEY", status=2).stderr
    assert fleet.one("project", "remove", "bare")["secrets"] == ["KEY", "PEM"]
    assert {each["project"] for each in fleet.lines("secret", "list")} == {"shop"}


def test_a_lease_has_only_the_secrets_that_are_still_granted(new_fleet, new_repo):
    fleet = new_fleet(slots=1)
    repository = new_repo({"reflex.yaml": "secrets: [KEY]"}, on=fleet)
    as_bot = fleet.add_token("runner", "bot")
    fleet.command("project", "add", "shop")
    fleet.command("project", "set", "shop", "tokens=runner")
    set_secret(fleet, "KEY", "the first value")
    # Each run's job is held back as it is queued, as it would be in a busy fleet.
    fleet.sql(
        """CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN new.needs = '{label:held}'; RETURN new; END $$;
           CREATE TRIGGER hold BEFORE UPDATE OF secret_ids ON fleet.queue
               FOR EACH ROW EXECUTE FUNCTION hold()"""
    )

    def run_after(change):
        given = ("--project", "shop", "--no-wait", "--json", *SHOW)
        run = json.loads(repository.ci(*given, env=as_bot).stdout)["id"]
        wait_for(lambda: fleet.sql("SELECT 1 FROM fleet.queue WHERE secret_ids IS NOT NULL"))
        change()
        fleet.sql("UPDATE fleet.queue SET needs = NULL")
        fleet.run("pass")  # This wakes the worker.
        return fleet.one("ci", "show", run, "--wait")

    run = run_after(lambda: set_secret(fleet, "KEY", "the second value"))
    assert digest("the second value") in fleet.results(run["jobs"])[0]["stdout"]
    run = run_after(lambda: fleet.command("project", "set", "shop", "tokens="))
    assert run["state"] == "not_judged" and "may no longer use" in run["reason"]
    fleet.command("project", "set", "shop", "tokens=runner")
    run = run_after(lambda: fleet.command("secret", "remove", "KEY"))
    assert run["state"] == "not_judged" and "was removed" in run["reason"]


@pytest.mark.long
def test_a_backup_has_the_key_and_another_key_opens_nothing(shop, new_fleet, tmp_path):
    shop.fleet.command("backup", tmp_path / "fleet.tar")
    fleet = new_fleet(slots=0)
    in_the_way = fleet.write_file(".reflex/secrets.key", "0" * 64)
    assert "aside" in fleet.command("up", "--restore", tmp_path / "fleet.tar", status=2).stderr
    in_the_way.unlink()
    fleet.command("up", "--slots", 1, "--restore", tmp_path / "fleet.tar")
    run = ("ci", "--repo", shop.folder, "--project", "shop", *SHOW)
    assert digest(KEY) in fleet.command(*run).stdout

    fleet.command("down")
    fleet.command("up", "--slots", 1, env={"REFLEX_SECRETS_KEY": "AB" * 32})
    assert "another key" in fleet.command(*run, status=125).stderr
    assert "lacks the key to KEY" in fleet.command("secret", "list").stderr
    for name in ("KEY", "PEM"):
        set_secret(fleet, name, "a new value")
    readable = {each["name"]: each["readable"] for each in fleet.lines("secret", "list")}
    assert readable == {"KEY": True, "PEM": True, "OTHER": False}
    assert digest("a new value") in fleet.command(*run).stdout


def test_brokers_on_a_server_need_to_be_given_the_key(shop, new_fleet):
    other = new_fleet(slots=1, REFLEX_DATABASE_URL=shop.fleet.database_url(), REFLEX_LABELS="other")
    assert "REFLEX_SECRETS_KEY" in set_secret(other, "NEW", "long enough", status=2).stderr
    assert not any(each["readable"] for each in other.lines("secret", "list"))
    assert not (other.folder / ".reflex/secrets.key").exists()


def test_a_resent_secret_is_known_by_a_hash_that_needs_the_key(shop):
    arguments = {"name": "RESENT", "project": "shop", "value": "guessable"}
    envelope = {"id": os.urandom(16)}
    with shop.fleet.peer() as peer:
        first = peer.ask("secret.set", envelope, **arguments)
        assert peer.ask("secret.set", envelope, **arguments)["ok"] == first["ok"]
        assert "error" in peer.ask("secret.set", envelope, **{**arguments, "value": "different"})
        plain_id = os.urandom(16)
        peer.ask("secret.remove", {"id": plain_id}, name="RESENT")

    def is_plain_hash(id, op, given):
        stored = shop.fleet.value("SELECT message_hash FROM fleet.request WHERE id = %s", id)
        # The broker writes the outer map with a 32-bit length.
        content = b"\xdf\0\0\0\1" + msgpack.packb(op) + msgpack.packb(given)
        return bytes(stored) == hashlib.blake2b(content, digest_size=16).digest()

    assert is_plain_hash(plain_id, "secret.remove", {"name": "RESENT"})
    assert not is_plain_hash(envelope["id"], "secret.set", arguments)


def test_the_commands_and_their_mistakes(shop, new_project):
    fleet, url = shop.fleet, new_project("http", on=shop.fleet).remote.url
    as_operator = fleet.add_token("keeper", "operator")

    def refusal(*arguments, **options):
        return fleet.command(*arguments, status=2, **options).stderr

    assert "admin" in refusal("project", "add", "café", "--url", url, env=as_operator)
    said = refusal("project", "add", "café", "--url", url.replace("//", "//ana:hunter22@"))
    assert "password" in said and "hunter22" not in said + str(fleet.sql("TABLE report.audit"))
    fleet.command("project", "add", "café", "--url", url, "--branch", "main", "--reason", "new")
    assert "already" in refusal("project", "add", "café")
    assert "admin" in refusal("project", "set", "café", "url=", env=as_operator)
    change = ("Hosts=B.example, a.example,b.example,", "tokens=keeper", "branch=")
    project = fleet.one("project", "set", "café", *change, env=as_operator)
    shown = [project[key] for key in ("url", "branch", "hosts", "tokens", "created_by")]
    assert shown == [url, None, ["a.example", "b.example"], ["keeper"], "owner"]
    assert project == fleet.one("project", "show", "café") == fleet.lines("project", "list")[0]
    said = fleet.command("project", "show", "café").stdout
    assert "a.example, b.example" in said and "remote's HEAD" in said and "with may_land" in said
    assert "keeper" in fleet.command("project", "list").stdout
    for setting, words in {
        "host=a": "did you mean 'hosts'",
        "secrets=A": "reflex secret set",
        "hosts": "KEY=VALUE",
        "hosts=https://a": "not a host",
        "tokens=nobody": "token list",
        "branch=a..b": "git allows no",
    }.items():
        assert words in refusal("project", "set", "café", setting)
    assert "twice" in refusal("project", "set", "café", "hosts=a", "hosts=b")
    assert "did you mean 'shop'" in refusal("secret", "list", "--project", "shp")

    assert "--project" in refusal("secret", "set", "A")
    for value, words in {b"\n": "empty", b"short": "--setenv", b"\0" * 9: "base64"}.items():
        assert words in set_secret(fleet, "A", value, "café", status=2).stderr
    assert "32 KiB" in set_secret(fleet, "A", "x" * 40_000, "café", status=2).stderr
    set_secret(fleet, "A", "x" * 32_768 + "\n", "café", env=as_operator)
    assert fleet.one("secret", "list", "--project", "café")["set_by"] == "keeper"
    assert fleet.sql("SELECT secrets FROM report.projects WHERE name = 'café'") == [(["A"],)]
    assert fleet.one("secret", "remove", "A") == {"name": "A", "project": "café", "reflex": None}
    fleet.command("project", "remove", "café")
    audit = "SELECT actor, action, detail FROM report.audit WHERE detail ~ 'café' ORDER BY id"
    assert fleet.sql(audit) == [
        ("owner", "project_add", f"café url={url} branch=main: new"),
        ("keeper", "project_set", "café branch= hosts=B.example,a.example,b.example tokens=keeper"),
        ("keeper", "secret_set", "A, of the project café"),
        ("owner", "secret_remove", "A, of the project café"),
        ("owner", "project_remove", "café"),
    ]


def test_the_python_client(shop):
    token = shop.fleet.add_token("python", "operator")["REFLEX_TOKEN"]
    with Client(shop.fleet.one("status")["http_url"], token) as client:
        assert client.add_project("a b", hosts=["x.example"], branch="main").hosts == ["x.example"]
        assert client.set_secret("KEY", "from Python", project="a b").readable
        changed = client.set_project("a b", hosts=[], tokens=["python"])
        assert (changed.hosts, changed.branch, changed.secrets) == ([], "main", ["KEY"])
        assert client.project("a b") == changed == client.projects()[0]
        assert [each.set_by for each in client.secrets(project="a b")] == ["python"]
        client.remove_secret("KEY", project="a b")
        client.remove_project("a b")
        with pytest.raises(FleetError, match="no project"):
            client.project("a b")
