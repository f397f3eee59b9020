"""Package indexes for npm, conda, Go, Cargo and Maven, served on loopback from files made here.

A test publishes packages, and starts a fleet with the `settings` of a Registries.
"""

import base64
import functools
import hashlib
import io
import json
import subprocess
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from repositories import write


def archive(files, compression):
    """Every file in it is executable."""
    made = io.BytesIO()
    with tarfile.open(fileobj=made, mode=f"w:{compression}") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text.encode()), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    return made.getvalue()


def go_hash(files):
    lines = (f"{hashlib.sha256(files[it].encode()).hexdigest()}  {it}\n" for it in sorted(files))
    return "h1:" + base64.b64encode(hashlib.sha256("".join(lines).encode()).digest()).decode()


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.asked.append(self.path)
        del self.headers["If-Modified-Since"]  # A test may publish twice in one second.
        return super().send_head()

    def log_message(self, *arguments):
        pass


class Registries(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, folder):
        self.folder, self.asked, self.packuments, self.conda_records = folder, [], {}, {}
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"
        mirror = f"<id>debian</id><mirrorOf>*</mirrorOf><url>{self.url}/maven</url>"
        mirrors = f"<mirrors><mirror>{mirror}</mirror></mirrors>"
        cargo = '[source.crates-io]\nreplace-with = "local"\n[source.local]\nregistry = '
        home = {
            ".npmrc": f"registry={self.url}/npm/\n",
            ".condarc": f"channel_alias: {self.url}/conda\n",
            ".m2/settings.xml": f"<settings>{mirrors}</settings>",
            ".cargo/config.toml": f'{cargo}"{self.url}/cargo/.git"\n',
        }
        write(folder / "home", home)
        write(folder, {"maven": Path("/usr/share/maven-repo")})
        self.settings = {
            "HOME": folder / "home",
            "GOPROXY": f"{self.url}/go",
            "REFLEX_SETUP_HOSTS": f"127.0.0.1:{self.server_port}",
        }
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def npm(self, name, version, files, **fields):
        manifest = {"name": name, "version": version, **fields}
        files = {**files, "package.json": json.dumps(manifest)}
        content = archive({f"package/{path}": text for path, text in files.items()}, "gz")
        path = f"npm/-/{name}-{version}.tgz"
        dist = {"tarball": f"{self.url}/{path}", "shasum": hashlib.sha1(content).hexdigest()}
        versions = self.packuments.setdefault(name, {})
        versions[version] = {**manifest, "dist": dist}
        packument = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        write(self.folder, {path: content, f"npm/{name}": json.dumps(packument)})

    def conda(self, name, version, files, depends=()):
        about = {"name": name, "version": version, "build": "0", "build_number": 0}
        about |= {"depends": list(depends), "subdir": "noarch", "noarch": "generic"}
        paths = [
            {"_path": path, "path_type": "hardlink", "size_in_bytes": len(text)}
            for path, text in files.items()
        ]
        info = {"index.json": about, "paths.json": {"paths": paths, "paths_version": 1}}
        content = archive(files | {f"info/{it}": json.dumps(info[it]) for it in info}, "bz2")
        file = f"{name}-{version}-0.tar.bz2"
        sums = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        self.conda_records[file] = about | sums
        listing = json.dumps({"info": {"subdir": "noarch"}, "packages": self.conda_records})
        write(self.folder / "conda/conda-forge/noarch", {file: content, "repodata.json": listing})

    def go(self, module, version, files):
        """Returns the module's lines of a go.sum."""
        manifest = {"go.mod": f"module {module}\n"}
        files = {f"{module}@{version}/{path}": text for path, text in (files | manifest).items()}
        made = io.BytesIO()
        with zipfile.ZipFile(made, "w") as packed:
            for path, text in files.items():
                packed.writestr(path, text)
        served = {"zip": made.getvalue(), "mod": manifest["go.mod"]}
        served["info"] = json.dumps({"Version": version})
        write(self.folder / f"go/{module}/@v", {f"{version}.{it}": served[it] for it in served})
        start = f"{module} {version}"
        return f"{start} {go_hash(files)}\n{start}/go.mod {go_hash(manifest)}\n"

    def crate(self, name, version, source):
        """The index is a git repository, since Debian 12's Cargo knows no other kind. It is served
        as plain files, so Cargo must be told to use the git program."""
        manifest = f'[package]\nname = "{name}"\nversion = "{version}"\n'
        files = {"Cargo.toml": manifest, "src/lib.rs": source}
        content = archive({f"{name}-{version}/{path}": it for path, it in files.items()}, "gz")
        entry = {"name": name, "vers": version, "deps": [], "features": {}}
        entry["cksum"] = hashlib.sha256(content).hexdigest()
        index = self.folder / "cargo"
        write(index, {"config.json": json.dumps({"dl": f"{self.url}/crates"})})
        write(self.folder, {f"crates/{name}/{version}/download": content})
        (index / name[:2] / name[2:4]).mkdir(parents=True, exist_ok=True)
        with open(index / name[:2] / name[2:4] / name, "a") as lines:
            print(json.dumps(entry), file=lines)
        commit = "git -c user.name=A -c user.email=a@example.org commit -qm Publish"
        script = f"git init -q && git add -A && {commit} && git update-server-info"
        subprocess.run(script, shell=True, cwd=index, env={"PATH": "/usr/bin"}, check=True)
