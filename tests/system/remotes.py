"""Real git remotes for the tests of landing: a path, HTTP with a token, and SSH, all on loopback.

    with Remote(tmp_path, "ssh", CALCULATOR) as remote:
        remote.add_to(fleet, "shop")        # The project, with its URL and its credentials.
        diff = remote.diff(HARMLESS)        # A patch to the branch's tip.
        remote.push({"notes.txt": "Hi"})    # Somebody else pushes.
        assert remote.log()[-1].subject == "A change from outside"

The test's own pushes and reads go straight to the repository, so they work while the remote is
down, hangs or is protected.
"""

import base64
import contextlib
import getpass
import http.server
import os
import shutil
import socket
import socketserver
import ssl
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from harness import free_address, wait_for
from repositories import CALCULATOR, write

TRANSPORTS = ("path", "http", "ssh")
PROTECTED = "The branch is protected: changes need a review."
_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "GIT_CONFIG_NOSYSTEM": "1"}
_PERSON = ("-c", "user.name=A Person", "-c", "user.email=person@example.org")

# The content of each path, as repositories.write() takes it.
Files = Mapping[str, Any]


class Commit(NamedTuple):
    id: str
    author: str
    subject: str
    message: str


def git(folder: Path, *arguments: str | Path) -> bytes:
    return subprocess.check_output(["git", *_PERSON, *arguments], cwd=folder, env=_ENVIRONMENT)


def make_key(path: Path) -> str:
    """Writes a new private key to `path`, and returns its public key."""
    subprocess.check_call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path])
    return Path(f"{path}.pub").read_text().strip()


def set_secret(fleet: Any, project: str, name: str, value: str) -> None:
    with tempfile.TemporaryFile() as file:
        file.write(value.encode())
        file.seek(0)
        fleet.command("secret", "set", name, "--project", project, stdin=file)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    remote: "Remote"

    def finish_request(self, request: Any, client_address: Any) -> None:
        with contextlib.suppress(OSError):  # The client has been killed.
            if self.remote._admit():
                super().finish_request(request, client_address)


class _Http(http.server.BaseHTTPRequestHandler):
    """Passes each request that has the token to `git http-backend`."""

    server: _Server

    def log_message(self, *_: Any) -> None:
        pass

    def _read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def _reply(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        remote, body = self.server.remote, self._read_body()
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        remote.logins.append(login.decode())
        if remote.redirects_to:
            where = remote.redirects_to + self.path.removeprefix(f"/{remote.served.name}")
            return self._reply(302, {"Location": where})
        if login.decode().partition(":")[2] != remote.token:
            return self._reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(remote.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "fleet",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=_ENVIRONMENT | variables, capture_output=True
        )
        head, _, answer = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._reply(int(headers.pop("Status", "200").split()[0]), headers, answer)

    do_POST = do_GET


class _Ssh(socketserver.BaseRequestHandler):
    """Gives each connection to an sshd of its own, as inetd would."""

    server: _Server
    request: socket.socket

    def handle(self) -> None:
        folder = self.server.remote.folder
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        files, fd = ["-f", folder / "sshd_config", "-E", folder / "sshd.log"], self.request.fileno()
        subprocess.run(["/usr/sbin/sshd", "-i", *map(str, files)], stdin=fd, stdout=fd)


class Remote:
    """A bare repository whose branch starts with `files`, and a server for it. `folder` is the
    test's own. `secrets` has the credentials that the remote wants, by their names. With a
    `certificate` for localhost, which has its key too, HTTP becomes HTTPS."""

    def __init__(
        self,
        folder: Path,
        transport: str = "path",
        files: Files = CALCULATOR,
        branch: str = "main",
        object_format: str = "sha1",
        certificate: Path | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix="remote_", dir=folder))
        self.transport, self.branch = transport, branch
        self.bare, self.clone = self.folder / "bare.git", self.folder / "clone"
        self.served = self.folder / "project.git"  # It is a link, so that it can be taken away.
        self.url, self.token = str(self.served), f"token-{uuid.uuid4().hex}"
        self.secrets: dict[str, str] = {}
        self.logins: list[str] = []  # The USER:TOKEN of each HTTP request, or "".
        self.redirects_to = ""  # Set this to a URL, and HTTP redirects to that.
        self.connections = 0
        self._is_down, self._answers = False, threading.Event()
        self._answers.set()
        self._server: _Server | None = None

        options = ("-q", "--template=", f"--object-format={object_format}", "-b", branch)
        git(self.folder, "init", "--bare", *options, self.bare)
        git(self.folder, "init", *options, self.clone)
        (self.bare / "hooks").mkdir()
        self.served.symlink_to(self.bare)
        self._publish(self._commit(files, "The first commit"))
        if transport == "http":
            self._serve_http(certificate)
        elif transport == "ssh":
            self._serve_ssh()

    def __enter__(self) -> "Remote":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_down = True
        self._answers.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        shutil.rmtree(self.folder, ignore_errors=True)  # A push may still be writing there.

    def _start(self, server: _Server) -> None:
        self._server, server.remote = server, self
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def _admit(self) -> bool:
        self.connections += 1
        self._answers.wait()
        return not self._is_down

    def _serve_http(self, certificate: Path | None) -> None:
        host = "localhost" if certificate else free_address()[0]
        server = _Server((host, 0), _Http)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self._start(server)
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://{host}:{server.server_address[1]}/{self.served.name}"
        self.secrets = {"GIT_TOKEN": self.token}

    def _serve_ssh(self) -> None:
        if os.geteuid() == 0:  # Root's sshd needs this empty folder, which its service would make.
            os.makedirs("/run/sshd", 0o755, exist_ok=True)
        host_key = make_key(self.folder / "host_key")
        (self.folder / "authorized_keys").write_text(f"restrict {make_key(self.folder / 'key')}\n")
        # The home is the test's folder, so that the shell reads none of the user's own files.
        (self.folder / "sshd_config").write_text(
            f"HostKey {self.folder}/host_key\n"
            f"AuthorizedKeysFile {self.folder}/authorized_keys\n"
            f"SetEnv HOME={self.folder}\n"
            'ForceCommand exec git-shell -c "$SSH_ORIGINAL_COMMAND"\n'
            "AuthenticationMethods publickey\nKexAlgorithms curve25519-sha256\n"
            "AcceptEnv GIT_PROTOCOL\nStrictModes no\nUsePAM no\n"
        )
        host, port = free_address()
        self._start(_Server((host, port), _Ssh))
        self.url = f"ssh://{getpass.getuser()}@{host}:{port}{self.served}"
        self.secrets = {
            "GIT_SSH_KEY": (self.folder / "key").read_text(),
            "GIT_KNOWN_HOSTS": f"[{host}]:{port} {host_key}\n",
        }

    def add_to(self, fleet: Any, project: str, *settings: str, **secrets: str) -> None:
        """Adds a project for this remote. `settings` are KEY=VALUE, and `secrets` replace the right
        ones. The URL comes last, so that no fetch goes without the credentials."""
        fleet.command("project", "add", project)
        for name, value in (self.secrets | secrets).items():
            set_secret(fleet, project, name, value)
        fleet.command("project", "set", project, f"url={self.url}", *settings)

    def _commit(self, files: Files, message: str) -> str:
        write(self.clone, files)
        git(self.clone, "add", "-A")
        git(self.clone, "commit", "-qm", message, "--allow-empty")
        return git(self.clone, "rev-parse", "HEAD").decode().strip()

    def _publish(self, commit: str, force: bool = False) -> None:
        without_hooks = "--receive-pack=git -c core.hooksPath=/dev/null receive-pack"
        refspec = f"{'+' * force}{commit}:refs/heads/{self.branch}"
        git(self.clone, "push", "-q", without_hooks, self.bare, refspec)

    def check_out(self, revision: str = "") -> Path:
        """Brings the test's own clone to the tip, or to `revision`, and returns its folder."""
        git(self.clone, "fetch", "-q", self.bare, self.branch)
        git(self.clone, "reset", "-q", "--hard", revision or "FETCH_HEAD")
        return self.clone

    def diff(self, files: Files, *options: str, base: str = "") -> bytes:
        """Returns the patch that gives the tip, or `base`, these files."""
        self.check_out(base)
        self._commit(files, "A patch")
        return git(self.clone, "diff", "--binary", *options, "HEAD~", "HEAD")

    def push(self, files: Files, message: str = "A change from outside", base: str = "") -> str:
        """Commits on the tip as somebody else, and returns the commit. With `base`, it commits on
        that and forces the push."""
        while True:
            self.check_out(base)
            commit = self._commit(files, message)
            parent = git(self.clone, "rev-parse", "HEAD~").decode().strip()
            try:
                self._publish(commit, force=bool(base))
                return commit
            except subprocess.CalledProcessError:
                if base or self.tip() == parent:  # Otherwise the fleet has pushed first.
                    raise

    def git(self, *arguments: str) -> str:
        """Runs git in the remote's own repository."""
        return git(self.bare, *arguments).decode().rstrip("\n")

    def tip(self) -> str:
        return self.git("rev-parse", f"refs/heads/{self.branch}")

    def log(self) -> list[Commit]:
        """Returns the branch's commits, the oldest first."""
        said = self.git("log", "-z", "--reverse", "--format=%H%n%an%n%s%n%B", self.branch, "--")
        return [Commit(*entry.split("\n", 3)) for entry in said.split("\0") if entry]

    def read(self, path: str, revision: str = "") -> bytes:
        """Returns a file as it is committed at the tip, or at `revision`."""
        return git(self.bare, "cat-file", "blob", f"{revision or self.branch}:{path}")

    def modes(self, revision: str = "") -> dict[str, str]:
        """Returns git's mode, such as "100644", for each path of the tip or of `revision`."""
        entries = self.git("ls-tree", "-r", "-z", revision or self.branch).split("\0")
        return {entry.split("\t", 1)[1]: entry.split()[0] for entry in entries if entry}

    @contextlib.contextmanager
    def hook(self, name: str, script: str) -> Iterator[None]:
        """Within this, the remote has a hook, which is a shell script that runs in `bare`."""
        draft = self.bare / "hooks/draft"
        draft.write_text(f"#!/bin/sh\n{script}\n")
        draft.chmod(0o755)
        path = draft.rename(draft.with_name(name))
        try:
            yield
        finally:
            path.unlink()

    def protected(self) -> contextlib.AbstractContextManager[None]:
        """Within this, the remote refuses each push, and says PROTECTED."""
        return self.hook("pre-receive", f"echo '{PROTECTED}' >&2; exit 1")

    @contextlib.contextmanager
    def holding_pushes(self, hook: str = "pre-receive") -> Iterator[Path]:
        """Within this, a push stalls before the branch moves, or with "post-receive" just after.
        The file that it gives exists once a push has stalled."""
        held = self.bare / f"held_{uuid.uuid4().hex[:8]}"
        with self.hook(hook, f"touch {held}; while [ -e hooks/{hook} ]; do sleep 0.02; done"):
            yield held

    def _serve_folder(self, folder: Path) -> None:
        (self.folder / "link").symlink_to(folder)
        (self.folder / "link").rename(self.served)

    @contextlib.contextmanager
    def down(self) -> Iterator[None]:
        """Within this, a server closes each new connection, and a path leads nowhere."""
        self._is_down = True
        if not self._server:
            self._serve_folder(self.folder / "nothing")
        try:
            yield
        finally:
            self._serve_folder(self.bare)
            self._is_down = False

    @contextlib.contextmanager
    def hanging(self) -> Iterator[None]:
        """Within this, whoever connects gets no answer. Afterwards a server answers them, and a
        path fails them."""
        head = self.folder / f"hanging_{uuid.uuid4().hex[:8]}" / "HEAD"
        self._answers.clear()
        if not self._server:  # git waits to read the HEAD of this repository, which is a pipe.
            shutil.copytree(self.bare, head.parent, ignore=shutil.ignore_patterns("HEAD", "tmp*"))
            os.mkfifo(head)
            self._serve_folder(head.parent)
        try:
            yield
        finally:
            self._answers.set()
            if not self._server:
                self._serve_folder(self.bare)
                writer = os.open(head, os.O_RDWR)
                head.unlink()
                os.close(writer)

    def wait_for_connection(self) -> None:
        """Waits until somebody next connects over HTTP or SSH."""
        before = self.connections
        wait_for(lambda: self.connections > before)
