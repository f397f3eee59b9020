"""The proxy that is the only way out of a set-up, and of tests that were granted hosts.

Every host here is a server that these tests make on loopback. The worker's package managers are all
configured with such a server, so that `auto` admits no public index.
"""

import base64
import contextlib
import hashlib
import io
import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import MIB, NO_QUARANTINE, ROOT, Fleet, make_wheel, resident_bytes
from index_server import LARGE_MB, Server, make_certificate
from repositories import Repository, write

PASSWORD, NPM_TOKEN, CONDA_TOKEN = "hunter2", "npm-token-of-the-worker", "conda-token-of-ours"
PROXY_PASSWORD = "upstream-password"
ASK = (ROOT / "tests/system/cases/ask_proxy").read_bytes()
INSTALL = """
    /usr/bin/python3 -m pip install -q --no-cache-dir --target ~/got private given
    npm install --prefix ~/got --silent @ours/tool
    ls ~/got ~/got/node_modules/@ours
    env; cat /sandbox/network.json /sandbox/network/npmrc ~/.cargo/config.toml ~/.m2/settings.xml
"""


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def get(url, **options):
    return "request", {"url": url, **options}


def add_packages(index, folder):
    make_wheel(folder, "private", "1.0")
    [wheel] = folder.glob("private-*.whl")
    index.pages["/python/simple/private/"] = f'<a href="/files/{wheel.name}">it</a>'.encode()
    index.pages[f"/files/{wheel.name}"] = wheel.read_bytes()
    about = {"name": "@ours/tool", "version": "1.0.0"}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(text := json.dumps(about).encode())
        tar.addfile(entry, io.BytesIO(text))
    about["dist"] = {"tarball": f"{index.url}/npm/tool.tgz"}
    page = {"name": about["name"], "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about}}
    index.pages["/npm/@ours%2ftool"] = json.dumps(page).encode()
    index.pages["/npm/tool.tgz"] = packed.getvalue()


def configure(home, index, mirror):
    """Writes the settings of each package manager, some as an editor on Windows would."""
    files = {
        ".config/pip/pip.conf": "\ufeff[global]\r\n"
        f"index-url = https://ci:{PASSWORD}@{index.host}/python/simple\r\n",
        ".npmrc": f"registry={mirror.url}/npm/\r\n@ours:registry={index.url}/npm/\r\n"
        f"//{index.host}/npm/:_authToken=${{NPM_TOKEN}}\r\n",
        ".cargo/config.toml": f"""
            source.crates-io.replace-with = "ours"
            registries.ours.index = "sparse+{index.url}/cargo/"
        """,
        ".cargo/credentials.toml": "registries.ours.token = 'cargo-token-of-the-worker'",
        ".m2/settings.xml": f"""
            <settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><mirrors><mirror>
              <id>ours</id><mirrorOf>*</mirrorOf><url>{index.url}/maven</url>
            </mirror></mirrors><servers><server>
              <id>ours</id><username>maven</username><password>{PASSWORD}</password>
            </server></servers></settings>
        """,
        ".condarc": f"channel_alias: {mirror.url}/t/{CONDA_TOKEN}",
        ".config/go/env": f"GOPROXY={mirror.url}/go",
        ".netrc": f"machine localhost login other password {PASSWORD}",
    }
    write(home, files)


@pytest.fixture(scope="module")
def world(prepare, tmp_path_factory):
    """A fleet, its indexes, and servers that it must not reach."""
    home, wheels = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("wheels")
    trusted = make_certificate(home / "trusted.pem", "localhost", "behind.invalid")
    with contextlib.ExitStack() as stack:
        self = SimpleNamespace(trusted=trusted, new_folder=lambda: tmp_path_factory.mktemp("repo"))
        self.index = stack.enter_context(Server(certificate=trusted))
        self.upstream = stack.enter_context(Server(tunnels_to=self.index.server_port))
        self.forged = stack.enter_context(
            Server(certificate=make_certificate(home / "forged.pem", "localhost"))
        )
        self.mirror, self.named, self.outsider = (stack.enter_context(Server()) for _ in range(3))
        self.elsewhere = stack.enter_context(Server("127.0.0.2"))
        add_packages(self.index, home)
        configure(home, self.index, self.mirror)
        make_wheel(wheels, "given", "2.0")
        (wheels / "notes.txt").write_text("not a package")
        wheels.chmod(0o755)
        own_proxy = f"http://worker:{PROXY_PASSWORD}@{self.upstream.host}"
        self.fleet = Fleet(
            prepare("indexes"),
            HOME=home,
            REFLEX_SETUP_HOSTS=f"Auto, {self.named.host},{self.forged.host} *.invalid,*.localhost",
            REFLEX_WHEELS=wheels,
            NPM_TOKEN=NPM_TOKEN,
            SSL_CERT_FILE=trusted,
            HTTP_PROXY=own_proxy,
            https_proxy=own_proxy,
            no_proxy="app.localhost",
            ASAN_OPTIONS=NO_QUARANTINE,
        )
        stack.callback(self.fleet.close)
        self.fleet.command("up", "--slots", 1)
        yield self


def ask(fleet, folder, asked, config, *options, files={}, **keywords):
    """Runs CI on a repository whose ./ask makes these requests, and gathers the answers."""
    ours = {"ask": ASK, "asked.json": json.dumps(asked), "reflex.yaml": json.dumps(config)}
    repo = Repository(fleet, folder, ours | files, {})
    (folder / "ask").chmod(0o755)
    repo.commit({})
    done = repo.ci(*options, **keywords)
    said = done.stdout + done.stderr
    answers = dict(map(json.loads, re.findall(r"ANSWER (.*)", said)))
    assert answers.keys() == asked.keys(), said
    statuses = {name: it["status"] for name, it in answers.items()}
    return SimpleNamespace(said=said, answers=answers, statuses=statuses)


def test_a_set_up_gets_the_workers_indexes_and_never_its_credentials(world):
    index, mirror, named = world.index, world.mirror, world.named
    index.requests.clear()
    asked = {
        "echo": get(f"{index.url}/python/echo"),
        "error": get(f"{index.url}/npm/echo?status=401"),
        "cargo": get(f"{index.url}/cargo/echo"),
        "crate": get(f"{index.url}/files/tool/1.0.0/download"),
        "maven": get(f"{index.url}/maven/echo", method="HEAD"),
        "go": get("http://go0.reflex.internal/echo"),
        "conda": get("http://conda.reflex.internal/conda-forge/echo"),
        "account": get(f"{index.url}/account/echo"),
        "redirect": get(f"{index.url}/python/redirect?to={named.url}/echo"),
        "redirected": get(f"{named.url}/echo"),
        "upload": get(f"{index.url}/python/", method="POST", size=100),
        "publish": get(f"{index.url}/npm/tool", method="PUT", size=100),
        "override": get(f"{index.url}/npm/x", headers={"X-HTTP-Method-Override": "PUT"}, size=9),
        "forged": get(f"{world.forged.url}/echo"),
        "behind": get("https://behind.invalid/echo"),
        "plainly behind": get("http://behind.invalid/echo?status=503"),
        "large": get(f"{named.url}/large"),
        "cut": get(f"{named.url}/cut"),
        "no package": get("http://wheels.reflex.internal/0/notes.txt"),
    }
    before = resident_bytes(world.fleet.pid("worker"))
    config = {"setup": f"./ask\n{INSTALL}", "test": "true"}
    run = ask(world.fleet, world.new_folder(), asked, config)

    assert "private-1.0.dist-info" in run.said and "given-2.0.dist-info" in run.said
    assert re.search(r"\btool$", run.said, re.MULTILINE)
    assert "GOPROXY=http://go0.reflex.internal" in run.said
    assert f"sparse+{index.url}/cargo/" in run.said and f"<url>{index.url}/maven</url>" in run.said
    for path, authorization in {
        "/python/simple/private/": basic(f"ci:{PASSWORD}"),
        "/files/private-1.0-py3-none-any.whl": basic(f"ci:{PASSWORD}"),
        "/npm/tool.tgz": f"Bearer {NPM_TOKEN}",
        "/cargo/echo": "cargo-token-of-the-worker",
        "/files/tool/1.0.0/download": "cargo-token-of-the-worker",
        "/maven/echo": basic(f"maven:{PASSWORD}"),
        "/account/echo": None,
    }.items():
        assert index.header(path) == {authorization}, path
    assert mirror.header(f"/t/{CONDA_TOKEN}/conda-forge/echo") == {None}
    assert mirror.header("/go/echo") == {None}
    assert run.answers["redirect"]["headers"]["Location"] == f"{named.url}/echo"
    assert named.header("/echo") == {None}

    pairs = (f"ci:{PASSWORD}", f"maven:{PASSWORD}", f"worker:{PROXY_PASSWORD}")
    secrets = (PASSWORD, NPM_TOKEN, CONDA_TOKEN, PROXY_PASSWORD, "cargo-token")
    for secret in (*secrets, *(basic(it).split()[1].rstrip("=") for it in pairs)):
        assert secret not in run.said + world.fleet.log()
    assert run.answers["echo"]["body"].startswith("Basic xxx")
    assert "Set-Cookie" not in run.answers["echo"]["headers"]
    assert run.statuses["error"] == 401 and "localhost refused the worker's credentials" in run.said

    assert run.statuses["upload"] == run.statuses["publish"] == 403
    assert "a set-up may only download, so its PUT to localhost was refused" in run.said
    sent = {(method, body) for method, _, _, body in index.requests}
    assert sent == {("GET", b""), ("HEAD", b"")}
    assert index.header("/npm/x", "X-HTTP-Method-Override") == {None}

    assert run.statuses["forged"] == 502 and "SSL_CERT_FILE" in run.answers["forged"]["body"]
    assert not world.forged.requests
    assert (run.statuses["behind"], run.statuses["plainly behind"]) == (200, 503)
    for path in ("behind.invalid:443", "http://behind.invalid/echo?status=503"):
        assert world.upstream.header(path, "Proxy-Authorization") == {basic(pairs[2])}

    assert run.answers["large"]["size"] == LARGE_MB * MIB
    assert resident_bytes(world.fleet.pid("worker")) - before < LARGE_MB * MIB / 2
    assert "IncompleteRead" in run.answers["cut"]["body"] and run.statuses["no package"] == 404


def test_a_download_that_breaks_off_is_an_outage(world):
    def expiring():
        return set(world.fleet.folder.glob(".reflex/work/*/kept/*/expiry"))

    before, config = expiring(), {"setup": "./ask asked.json", "test": "true"}
    ask(world.fleet, world.new_folder(), {"cut": get(f"{world.named.url}/cut")}, config)
    assert expiring() - before


def test_a_set_up_reaches_no_host_but_those_listed(world):
    named, outsider, port = world.named, world.outsider, world.outsider.server_port
    refused = {
        "port": get(outsider.url),
        "address": get(world.elsewhere.url),
        "name": get(f"http://localhost:{named.server_port}/"),
        "number": get(f"http://2130706433:{port}/"),
        "user": get(f"http://{named.host}@{outsider.host}/"),
        "within a tunnel": get(outsider.url, through=named.host),
        "connect": ("raw", {"text": f"CONNECT {outsider.host} HTTP/1.1\r\n\r\n"}),
    }
    malformed = {
        "relative": ("raw", {"text": f"GET / HTTP/1.1\r\nHost: {outsider.host}\r\n\r\n"}),
        "scheme": ("raw", {"text": f"GET ftp://{named.host}/ HTTP/1.1\r\nHost: a\r\n\r\n"}),
        "two hosts": ("raw", {"text": f"CONNECT {named.host}@{outsider.host} HTTP/1.1\r\n\r\n"}),
    }
    asked = {
        **refused,
        **malformed,
        "listed": get(f"{named.url}/digest", headers={"Host": outsider.host}),
        "tunnel": get(f"{named.url}/digest", through=named.host),
        "redirect": get(f"{named.url}/redirect?to={outsider.url}"),
        "direct": ("direct", {"host": "127.0.0.1", "port": port}),
        "direct to a listed one": ("direct", {"host": "127.0.0.1", "port": named.server_port}),
        "crowd": ("crowd", {"count": 300}),
        "pointed": get(f"http://app.localhost:{outsider.server_port}/"),
    }
    config = {"setup": "./ask", "test": "sh -c 'test -z \"$http_proxy\"'"}
    run = ask(world.fleet, world.new_folder(), asked, config)
    assert run.statuses == {
        **dict.fromkeys(refused, 403),
        **dict.fromkeys(malformed, 400),
        **{"listed": 200, "tunnel": 200, "redirect": 302, "crowd": 503, "pointed": 502},
        **{"direct": None, "direct to a listed one": None},
    }
    assert outsider.connections == world.elsewhere.connections == 0
    assert named.header("/digest", "Host") == {named.host}
    warning = f"the set-up may not reach {outsider.host}; add it to the worker's REFLEX_SETUP_HOSTS"
    assert warning in re.sub("ANSWER .*", "", run.said)


def test_a_set_up_without_the_network_has_only_the_wheels(world):
    asked = {
        "index": get(f"{world.mirror.url}/offline"),
        "named": get(f"{world.named.url}/offline"),
        "wheels": get("http://wheels.reflex.internal/0/"),
    }
    bot = world.fleet.add_token("offline", "bot")
    run = ask(world.fleet, world.new_folder(), asked, {"setup": "./ask", "test": "true"}, env=bot)
    assert run.statuses == {"index": 403, "named": 403, "wheels": 200}
    assert "may_install" in run.answers["index"]["body"]
    links = re.findall('href="(.*?)"', run.answers["wheels"]["body"])
    assert links == ["given-2.0-py3-none-any.whl"]

    # Not even an operator's token gives a fork the indexes, unless it has `may_install`.
    operator = world.fleet.add_token("pipeline", "operator")

    def as_fork():
        config = {"setup": "./ask", "test": "true"}
        return ask(world.fleet, world.new_folder(), asked, config, "--untrusted", env=operator)

    assert as_fork().statuses == run.statuses
    world.fleet.command("thresholds", "set", "pipeline", "may_install=true")
    assert 403 not in as_fork().statuses.values()


def test_a_reflexs_packages_are_installed_in_a_cell(world):
    """On the host, pip would fetch what this wheel asks for."""
    wheels = Path(world.fleet.environment["REFLEX_WHEELS"])
    make_wheel(wheels, "sly", "1.0", needs=f"far @ {world.outsider.url}/far-1.0-py3-none-any.whl")
    try:
        refused = world.fleet.run("requires = ['sly']")
    finally:
        (wheels / "sly-1.0-py3-none-any.whl").unlink()
    assert f"may not reach {world.outsider.host}" in refused["error"]["message"]
    assert refused["outcome"] == "refused" and world.outsider.connections == 0

    # The folder has the name that earlier releases gave it, so theirs are found again.
    assert world.fleet.run("requires = ['given']\nimport given")["outcome"] == "ok"
    name = hashlib.sha256(repr((sys.version, ["given"])).encode()).hexdigest()[:32]
    assert (world.fleet.folder / ".reflex/runtimes" / name / "given.py").is_file()


def test_none_admits_no_host(fleet, tmp_path):
    assert fleet.environment["REFLEX_SETUP_HOSTS"] == "none"
    with Server() as server:
        run = ask(fleet, tmp_path, {"it": get(server.url)}, {"setup": "./ask", "test": "true"})
    assert run.statuses == {"it": 403} and server.connections == 0
    assert "REFLEX_SETUP_HOSTS" in run.answers["it"]["body"]


def test_tests_reach_the_hosts_that_were_granted_and_no_other(world):
    index, outsider, size = world.index, world.outsider, 3 * MIB
    with Server() as service:
        pointed = f"app.localhost:{outsider.server_port}"  # This name stands for loopback.
        hosts = [service.host, index.host, pointed, "behind.invalid"]
        world.fleet.command("project", "add", "shop")
        world.fleet.command("project", "set", "shop", f"hosts={','.join(hosts)}")
        uploads = {
            "post": get(f"{service.url}/digest", method="POST", size=size),
            "chunks": get(f"{service.url}/digest", method="PUT", size=size, is_chunked=True),
            "tls": get(f"{index.url}/digest", method="POST", size=size),
            "behind": get("https://behind.invalid/digest", method="POST", size=size),
        }
        asked = {
            **uploads,
            "no credentials": get(f"{index.url}/python/echo"),
            "other": get(outsider.url),
            "index": get(world.mirror.url),
            "wheels": get("http://wheels.reflex.internal/0/"),
            "connect": ("raw", {"text": f"CONNECT {outsider.host} HTTP/1.1\r\n\r\n"}),
            "pointed": get(f"http://{pointed}/"),
            "direct": ("direct", {"host": "127.0.0.1", "port": service.server_port}),
        }
        certificate = re.search("(?s)-+BEGIN CERT.*END CERTIFICATE-+", world.trusted.read_text())[0]
        config, files = {"test": "./ask", "hosts": hosts}, {"trusted.pem": certificate}
        run = ask(world.fleet, world.new_folder(), asked, config, "--project", "shop", files=files)
    digest = hashlib.sha256(b"b" * size).hexdigest()
    assert {name: run.answers[name]["body"] for name in uploads} == dict.fromkeys(uploads, digest)
    assert run.answers["no credentials"]["body"] == "None None"
    assert {run.statuses[it] for it in ("other", "index", "wheels", "connect")} == {403}
    assert run.statuses["direct"] is None and outsider.connections == 0
    assert "its address is the worker's own" in run.answers["pointed"]["body"]
    assert f"the tests may not reach {outsider.host}" in re.sub("ANSWER .*", "", run.said)


def read_settings(files, wheels_folder="", **variables):
    """Runs the worker's reader of settings by itself, which connects to nothing. It is told where
    npm and conda get their packages, so that it need not start them."""
    question = {"has_managers": True, "is_auto": True, "named": "", "wheels_folder": wheels_folder}
    question["files"] = [[its_format, f"/{its_format}", text] for its_format, text in files.items()]
    environment = {"npm_config_registry": "https://js.test", "CONDA_CHANNEL_ALIAS": "http://c"}
    command = ["/usr/bin/python3", "-I", ROOT / "worker/grants/indexes.py"]
    text = json.dumps(question).encode()
    return json.loads(subprocess.check_output(command, input=text, env=environment | variables))


def test_a_public_index_is_admitted_only_where_nothing_else_is_configured():
    public = {"pypi.org:443", "files.pythonhosted.org:443"}
    assert public < set(read_settings({})["hosts"].split())
    assert not public & set(read_settings({}, wheels_folder="/wheels")["hosts"].split())

    broken = read_settings({"pip": f"index-url = https://ci:{PASSWORD}@a.test/"})
    assert not public & set(broken["hosts"].split()) and "js.test:443" in broken["hosts"]
    assert "cannot understand /pip" in broken["warnings"][0] and PASSWORD not in json.dumps(broken)

    uv = '[[index]]\nname = "our-own"\nurl = "https://uv.test/simple"\ndefault = true'
    found = read_settings({"uv": uv}, UV_INDEX_OUR_OWN_USERNAME="a", UV_INDEX_OUR_OWN_PASSWORD="b")
    assert found["setup"]["python_indexes"] == [{"url": "https://uv.test/simple"}]
    [login] = found["credentials"]
    assert (login["url"], login["authorization"]) == ("https://uv.test:443/", basic("a:b"))
    assert not public & set(found["hosts"].split())
