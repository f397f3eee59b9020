"""Finds the package indexes in the settings of the worker's package managers.

indexes.c runs this outside any cell. It gives the managers' files and what REFLEX_SETUP_HOSTS says
as JSON on standard input, and this prints a JSON object for the proxy:

    hosts                the hosts to admit, as proxy/host_list.h has them
    credentials          [{url, authorization, endings}], with the longest URL first
    aliases              [{shown, real}]: the start of a URL as the cell knows it, and as it is
    secrets              the texts that are masked in responses, the longest first
    certificate_folder   the system's authorities; `certificates` has any others as PEM text
    folders              the folders of wheels that the proxy serves
    warnings             what could not be understood
    setup                all that the cell is told, for reflex_cell/repository/network.py

Each manager has a function that passes its URLs through Indexes.add(). That keeps the credentials,
and returns the URL for the cell. Nothing else of a file is ever copied into `setup`.
"""

import base64
import configparser
import contextlib
import json
import netrc
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementTree

_PYPI = "https://pypi.org/simple/"
# The public indexes keep their files on these hosts.
_FILE_HOSTS = {
    "pypi.org": ["files.pythonhosted.org"],
    "index.crates.io": ["static.crates.io"],
    "proxy.golang.org": ["storage.googleapis.com", "sum.golang.org"],
    "repo.maven.apache.org": ["repo1.maven.org"],
}
# These managers' indexes may keep files with these endings anywhere on their host.
_PYTHON_ENDINGS = ".whl .whl.metadata .tar.gz .zip"
_NPM_ENDINGS = ".tgz"
_CARGO_ENDINGS = ".crate /download"
_OWN_DOMAIN = "reflex.internal"  # see proxy/policy.h
# A shorter password is masked only beside its user's name, since it may be an ordinary word.
_PASSWORD_SIZE_MIN = 12
# A shorter text is never masked, since it would turn up by chance in an index's hashes.
_SECRET_SIZE_MIN = 8
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
_QUESTION_TIMEOUT_S = 50


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _host_of(url: str) -> str:
    """Returns HOST:PORT."""
    parts = urlsplit(url)
    name = (parts.hostname or "").encode("idna").decode()
    if not name:
        raise ValueError("it has no host")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def _start_of(url: str) -> str:
    """Returns what the URLs under this one start with, in the form of proxy/policy.h."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{_host_of(url)}{parts.path.rstrip('/')}/"


def _merge(into: dict[str, Any], other: dict[str, Any]) -> None:
    for key, value in other.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value


class Indexes:
    def __init__(self, question: dict[str, Any]) -> None:
        self.question = question
        self.hosts: list[str] = []  # These are the hosts of `auto`.
        self.credentials: dict[str, dict[str, str]] = {}
        self.aliases: dict[str, str] = {}
        self.secrets: set[str] = set()
        self.bundles: list[str] = []
        self.folders: list[str] = []
        self.warnings: list[str] = []
        self.logins: dict[str, tuple[str, Any, Any]] = {}
        self.python_indexes: list[str] = []
        self.python_links: list[str] = []
        self.variables: dict[str, str] = {}
        self.files: dict[str, str] = {}
        self.reading = ""  # The file to blame for an error.
        self.endings = ""  # The endings of the manager that is being read.

    def texts(self, of_format: str) -> Iterator[str]:
        for its_format, path, text in self.question["files"]:
            if its_format == of_format:
                self.reading = path
                yield text.replace("\r\n", "\n")
        self.reading = ""

    def hide(self, secret: str) -> None:
        self.secrets |= {secret, quote(secret, safe=""), quote(secret, safe=":")}

    def bearer(self, token: str, scheme: str = "Bearer ") -> str:
        self.hide(token if len(token) >= _PASSWORD_SIZE_MIN else scheme + token)
        return scheme + token

    def basic(self, user: str, password: str) -> str:
        encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
        bare = encoded.rstrip("=")
        self.hide(bare if len(bare) >= _SECRET_SIZE_MIN else f"Basic {bare}")
        # Some indexes take a token as the user's name.
        if len(secret := password or user) >= _PASSWORD_SIZE_MIN:
            self.hide(secret)
        if password:
            self.hide(f"{user}:{password}")
        return f"Basic {encoded}"

    def authorize(self, url: str, authorization: str) -> None:
        if not authorization.isprintable():
            raise ValueError("it is no header")
        new = {"url": _start_of(url), "authorization": authorization, "endings": ""}
        entry = self.credentials.setdefault(new["url"], new)
        entry["endings"] = " ".join(dict.fromkeys(f"{entry['endings']} {self.endings}".split()))

    def add(self, url: str, authorization: str | None = None) -> str:
        """Notes an index, and returns its URL without any credential."""
        parts = urlsplit(url.strip())
        bare = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self.hosts += [_host_of(bare), *(f"{it}:443" for it in _FILE_HOSTS.get(parts.netloc, []))]
        if parts.username or parts.password:
            authorization = self.basic(unquote(parts.username or ""), unquote(parts.password or ""))
            if parts.password:
                self.secrets.add(parts.netloc.rpartition("@")[0])
        elif not authorization and (login := self.logins.get(parts.hostname or "")):
            authorization = self.basic(login[0], login[2] or "")
        if authorization:
            # An index of Python's has its files beside its pages.
            self.authorize(re.sub(r"/(\+?simple/?|[^/]*\.html?)$", "/", bare), authorization)
        return bare

    def alias(self, url: str, name: str, path: str = "") -> str:
        """Returns another URL for an index, which only the proxy knows."""
        shown = f"http://{name}.{_OWN_DOMAIN}{path}"
        self.aliases[_start_of(shown)] = _start_of(url)
        return shown

    def add_folder(self, path: str) -> None:
        self.python_links.append(f"http://wheels.{_OWN_DOMAIN}/{len(self.folders)}/")
        self.folders.append(path)

    def trust(self, path: Any) -> None:
        """Adds the authorities in a file that a manager's settings name."""
        if not isinstance(path, str) or "/" not in path:
            return
        given = [text for _, its_path, text in self.question["files"] if its_path == path]
        try:
            self.bundles += given or [Path(path).expanduser().read_text(errors="replace")]
        except IsADirectoryError:
            self.bundles += _read_each(Path(path))
        except OSError as error:
            self.warnings.append(f"the worker cannot read {path}: {error.strerror}")

    def ask(self, program: str, *arguments: str) -> str | None:
        """Asks a manager for its default, which is of use only to `auto`."""
        toolchains = re.findall("[^,:]+", os.environ.get("REFLEX_TOOLCHAINS", ""))
        path = ":".join([*(f"{it}/bin" for it in toolchains), "/usr/local/bin", "/usr/bin"])
        if not self.question["is_auto"] or not (found := shutil.which(program, path=path)):
            return None
        return subprocess.run(
            [found, *arguments],
            env={"PATH": path, "HOME": "/nonexistent"},
            cwd="/",
            capture_output=True,
            text=True,
            check=True,
            timeout=_QUESTION_TIMEOUT_S,
        ).stdout.strip()


def _read_each(folder: Path) -> list[str]:
    """Returns the certificates that OpenSSL would find in a folder."""
    found = []
    for path in folder.glob("????????.[0-9]"):
        with contextlib.suppress(OSError):
            found.append(path.read_text(errors="replace"))
    return found


def _variables(prefix: str) -> dict[str, str]:
    """Returns the variables with this prefix, named as the same settings are in a file."""
    return {
        name[len(prefix) :].lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.upper().startswith(prefix) and value
    }


def _netrc(found: Indexes) -> None:
    for text in found.texts("netrc"):
        with open(os.memfd_create("netrc"), "w") as file:
            print(text, file=file, flush=True)
            found.logins = dict(netrc.netrc(f"/proc/self/fd/{file.fileno()}").hosts)


def _wheels(found: Indexes) -> None:
    if folder := found.question["wheels_folder"]:
        found.add_folder(folder)
    elif (url := os.environ.get("REFLEX_WHEELS", "")).startswith("file://"):
        found.add_folder(unquote(urlsplit(url).path))
        found.python_indexes.append(found.python_links.pop())
    elif url:
        found.python_indexes.append(found.add(url))


def _pip_settings(found: Indexes) -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for text in found.texts("pip"):
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        for name in filter(parser.has_section, sections):
            sections[name] |= {key.replace("_", "-"): it for key, it in parser.items(name)}
    return sections["global"] | sections["install"] | _variables("PIP_")


def _uv_indexes(found: Indexes) -> tuple[list[str], list[str]]:
    """Returns what replaces the public index, and what is added to it."""
    settings: dict[str, Any] = {}
    for text in found.texts("uv"):
        _merge(settings, tomllib.loads(text))
    settings |= settings.get("pip", {})
    given = _variables("UV_")
    named = [(it.get("name", ""), it["url"], it.get("default")) for it in settings.get("index", [])]
    named += [("", it, False) for it in settings.get("extra-index-url", [])]
    named += [("", it, True) for it in settings.get("index-url", "").split()]
    for key in ("default-index", "index-url", "index", "extra-index-url"):
        for name, url in re.findall(r"(?:([\w.-]+)=)?(\S+)", given.get(key, "")):
            named.insert(0, (name, url, key in ("default-index", "index-url")))
    main: list[str] = []
    extra: list[str] = []
    for name, url, is_default in named:
        start = f"index-{re.sub('[._]', '-', name.lower())}-"
        user, password = given.get(start + "username", ""), given.get(start + "password", "")
        if _is_web(url):
            login = found.basic(user, password) if user or password else None
            (main if is_default else extra).append(found.add(url, login))
    return main[:1], extra


def _python(found: Indexes) -> None:
    has_wheels = bool(found.python_indexes or found.python_links)
    pip = _pip_settings(found)
    found.trust(pip.get("cert"))
    for link in pip.get("find-links", "").split():
        if _is_web(link):
            found.python_links.append(found.add(link))
        elif os.path.isdir(folder := link.removeprefix("file://")):
            found.add_folder(folder)
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        return
    main, extra = _uv_indexes(found)
    if "index-url" in pip:
        main = [found.add(it) for it in pip["index-url"].split() if _is_web(it)] + main
    elif not main:
        # Beside REFLEX_WHEELS, the public index could stand in for a private package. So it is then
        # used only if REFLEX_SETUP_HOSTS names it.
        main = [_PYPI if has_wheels else found.add(_PYPI)]
    extra += [found.add(it) for it in pip.get("extra-index-url", "").split() if _is_web(it)]
    found.python_indexes[:] = dict.fromkeys([*main[:1], *found.python_indexes, *main[1:], *extra])


def _npm_settings(found: Indexes) -> dict[str, str]:
    settings = {}
    for text in found.texts("npm"):
        text = re.sub(r"\$\{(\w+)\??}", lambda it: os.environ.get(it[1], ""), text)
        for key, value in re.findall(r"(?m)^[ \t]*([^\s;#=]+)[ \t]*=(.*)", text):
            quoted = re.match(r"""\s*(["'])(.*)\1\s*$""", value)
            settings[key] = quoted[2] if quoted else re.split("[;#]", value)[0].strip()
    for name, value in os.environ.items():
        if name.lower().startswith("npm_config_") and value:
            key = name[len("npm_config_") :]
            settings[key if key.startswith("//") else key.lower()] = value
    return settings


def _npm_login(found: Indexes, settings: dict[str, str], place: str) -> str | None:
    if token := settings.get(f"{place}:_authToken"):
        return found.bearer(token)
    if pair := settings.get(f"{place}:_auth"):
        user, _, password = base64.b64decode(pair).decode().partition(":")
        return found.basic(user, password)
    if encoded := settings.get(f"{place}:_password"):
        password = base64.b64decode(encoded).decode()
        return found.basic(settings.get(f"{place}:username", ""), password)
    return None


def _npm(found: Indexes) -> None:
    settings = _npm_settings(found)
    found.trust(settings.get("cafile"))
    found.bundles += [settings.get(key, "").replace("\\n", "\n") for key in ("ca", "ca[]")]
    keys = [it for it in settings if re.fullmatch(r"(@[\w.-]+:)?registry", it) and settings[it]]
    registries = {key: settings[key] for key in keys}
    without_tls = {_host_of(it) for it in registries.values() if it.startswith("http://")}
    # npm sends credentials to the URLs under the place that they are written for.
    for place in {key.rpartition(":")[0] for key in settings if key.startswith("//")}:
        if login := _npm_login(found, settings, place):
            found.authorize(f"https:{place}", login)
            if _host_of(f"http:{place}") in without_tls:
                found.authorize(f"http:{place}", login)
    shown = {key: found.add(url) for key, url in registries.items()}
    found.files["network/npmrc"] = "".join(f"{key}={url}\n" for key, url in shown.items())
    if "registry" in shown:
        for name in ("COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"):
            found.variables[name] = shown["registry"].rstrip("/")
    elif default := found.ask("npm", "config", "get", "registry", "--no-update-notifier"):
        found.add(default)


def _cargo(found: Indexes) -> None:
    settings: dict[str, Any] = {"source": {}, "registries": {}}
    for text in found.texts("cargo"):
        _merge(settings, tomllib.loads(text))
    for key, value in _variables("CARGO_REGISTRIES_").items():
        name, _, field = key.rpartition("-")
        _merge(settings["registries"], {name: {field: value}})
    found.trust(settings.get("http", {}).get("cainfo"))
    lines = []
    for table, key in (("registries", "index"), ("source", "registry")):
        for name, entry in settings[table].items():
            kept = {"replace-with": entry["replace-with"]} if "replace-with" in entry else {}
            if _is_web(url := entry.get(key, "").removeprefix("sparse+")):
                token = entry.get("token") and found.bearer(entry["token"], "")
                kept[key] = entry[key].removesuffix(url) + found.add(url, token)
                if token:  # Cargo insists on a token of its own, which the proxy replaces.
                    kept |= {"token": "none", "credential-provider": "cargo:token"}
            if kept:
                lines.append(f"[{table}.{json.dumps(name)}]\n")
                lines += (f"{field} = {json.dumps(value)}\n" for field, value in kept.items())
    if lines:
        found.files["cargo/config.toml"] = "".join(lines)
    if "replace-with" not in settings["source"].get("crates-io", {}):
        found.add("https://index.crates.io/")


def _go(found: Indexes) -> None:
    settings: dict[str, str] = {}
    for text in found.texts("go"):
        settings |= dict(re.findall(r"(?m)^(\w+)=(.*)", text))
    settings |= {name: value for name, value in os.environ.items() if value}
    for name in ("GOPRIVATE", "GONOPROXY", "GONOSUMDB"):
        if name in settings:
            found.variables[name] = settings[name]
    if settings.get("GOSUMDB") == "off":
        found.variables["GOSUMDB"] = "off"

    def show(entry: re.Match[str]) -> str:
        if entry[0] in ("direct", "off") or entry[0].startswith("file:"):
            return entry[0]
        url = found.add(entry[0] if "://" in entry[0] else f"https://{entry[0]}")
        # Go never asks a proxy for an address on loopback.
        is_loopback = re.fullmatch(r"(localhost|127\.[\d.]+|\[::1]):\d+", _host_of(url))
        return found.alias(url, f"go{entry.start()}") if is_loopback else url

    proxies = settings.get("GOPROXY") or "https://proxy.golang.org,direct"
    found.variables["GOPROXY"] = re.sub(r"[^,|\s]+", show, proxies)


def _maven(found: Indexes) -> None:
    def text_at(element: ElementTree.Element, name: str) -> str:
        text = element.findtext(f"{{*}}{name}", "").strip()
        return re.sub(r"\$\{env\.(\w+)}", lambda it: os.environ.get(it[1], ""), text)

    def copy(source: ElementTree.Element, parent: ElementTree.Element, tag: str) -> None:
        if not _is_web(url := text_at(source, "url")) or text_at(source, "blocked") == "true":
            return
        entry = ElementTree.SubElement(parent, tag)
        login = logins.get(text_at(source, "id"))
        ElementTree.SubElement(entry, "url").text = found.add(url, login)
        for name in ("id", "mirrorOf"):
            if text := text_at(source, name):
                ElementTree.SubElement(entry, name).text = text

    documents = [ElementTree.fromstring(text.lstrip()) for text in found.texts("maven")][::-1]
    logins: dict[str, str] = {}
    for server in (it for each in documents for it in each.iterfind("{*}servers/{*}server")):
        # Maven keeps an encrypted password in braces.
        if (password := text_at(server, "password")) and not re.search("{.*}", password):
            login = found.basic(text_at(server, "username"), password)
            logins.setdefault(text_at(server, "id"), login)
    listed = (it for each in documents for it in each.iterfind(".//{*}activeProfile"))
    active = {(it.text or "").strip() for it in listed}
    settings = ElementTree.fromstring(
        "<settings><mirrors/><profiles><profile><id>worker</id><repositories/><pluginRepositories/>"
        "</profile></profiles><activeProfiles><activeProfile>worker</activeProfile>"
        "</activeProfiles></settings>"
    )
    mirrors, ours = settings[0], settings[1][0]
    for document in documents:
        for mirror in document.iterfind("{*}mirrors/{*}mirror"):
            copy(mirror, mirrors, "mirror")
        for profile in document.iterfind("{*}profiles/{*}profile"):
            is_default = text_at(profile, "activation/{*}activeByDefault") == "true"
            if is_default or text_at(profile, "id") in active:
                for parent, tag in ((ours[1], "repository"), (ours[2], "pluginRepository")):
                    for repository in profile.iterfind(f".//{{*}}{tag}"):
                        copy(repository, parent, tag)
    if settings.find(".//url") is not None:
        found.files["home/.m2/settings.xml"] = ElementTree.tostring(settings, "unicode")
    covered = {word.strip() for it in mirrors for word in text_at(it, "mirrorOf").split(",")}
    covered |= {text_at(it, "id") for it in ours[1]}
    if "!central" in covered or not covered & {"*", "external:*", "central"}:
        found.add("https://repo.maven.apache.org/maven2/")


def _conda_forge(settings: dict[str, Any]) -> str | None:
    """Returns the channel's URL, if the settings move it."""
    for key in ("mirrored_channels", "custom_multichannels"):
        if urls := (settings.get(key) or {}).get("conda-forge"):
            return str(urls[0])
    if base := (settings.get("custom_channels") or {}).get("conda-forge"):
        return f"{base.rstrip('/')}/conda-forge"
    for url in map(str, settings.get("channels") or []):
        if _is_web(url) and "conda-forge" in url:
            return url
    return f"{base.rstrip('/')}/conda-forge" if (base := settings.get("channel_alias")) else None


def _conda(found: Indexes) -> None:
    settings: dict[str, Any] = {}
    for text in found.texts("conda"):
        import yaml

        _merge(settings, yaml.safe_load(os.path.expandvars(text)) or {})
    given = _variables("CONDA_") | _variables("MAMBA_")
    if "channel-alias" in given:
        settings["channel_alias"] = given["channel-alias"]
    if "channels" in given:
        settings["channels"] = given["channels"].split(",")
    found.trust(settings.get("ssl_verify"))
    if url := _conda_forge(settings):
        # The alias also hides a token, which a channel's URL may have in its path.
        if token := re.search("/t/([^/]+)", url):
            found.hide(token[1])
        shown = found.alias(found.add(url), "conda", "/conda-forge").removesuffix("/conda-forge")
        found.variables |= dict.fromkeys(("CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS"), shown)
    elif answer := found.ask("micromamba", "config", "list", "channel_alias", "--all", "--json"):
        found.add(json.loads(answer)["channel_alias"])


def _read(found: Indexes, name: str, reader: Callable[[Indexes], None], endings: str = "") -> None:
    """A manager whose settings cannot be understood does not fall back on a public index."""
    found.reading, found.endings = "", endings
    try:
        reader(found)
    except Exception as error:  # Its message is left out, since it may quote a credential.
        where = found.reading or f"its settings for {name}"
        found.warnings.append(
            f"the worker cannot understand {where} ({type(error).__name__}), so the set-up has no "
            "index from there; correct that"
        )


def _certificates(found: Indexes) -> tuple[str, str]:
    """Returns the system's folder of authorities, and those that it lacks."""
    folder = os.environ.get("SSL_CERT_DIR") or "/etc/ssl/certs"
    bundles = [*found.bundles, *found.texts("pem")]
    bundles += (Path(it).read_text() for it in _SYSTEM_BUNDLES if os.access(it, os.R_OK))
    known = [text for it in folder.split(":") for text in _read_each(Path(it))]
    others = set(_CERTIFICATE.findall("".join(bundles))) - set(_CERTIFICATE.findall("".join(known)))
    return folder, "".join(f"{it}\n" for it in sorted(others))


def main() -> None:
    question = json.load(sys.stdin)
    found = Indexes(question)
    _read(found, "netrc", _netrc)
    _read(found, "REFLEX_WHEELS", _wheels, _PYTHON_ENDINGS)
    hosts = [*found.hosts, *question["named"].split()]
    if question["has_managers"]:
        _read(found, "pip and uv", _python, _PYTHON_ENDINGS)
        _read(found, "npm", _npm, _NPM_ENDINGS)
        _read(found, "Cargo", _cargo, _CARGO_ENDINGS)
        _read(found, "Go", _go)
        _read(found, "Maven", _maven)
        _read(found, "conda", _conda)
    if question["is_auto"]:
        hosts += found.hosts
    folder, certificates = _certificates(found)
    secrets = (it for it in found.secrets if len(it) >= _SECRET_SIZE_MIN)
    answer = {
        "hosts": " ".join(dict.fromkeys(hosts)),
        "credentials": sorted(found.credentials.values(), key=lambda it: -len(it["url"])),
        "aliases": [{"shown": shown, "real": real} for shown, real in found.aliases.items()],
        "secrets": sorted(secrets, key=len, reverse=True),
        "certificate_folder": folder,
        "certificates": certificates,
        "folders": found.folders,
        "warnings": found.warnings,
        "setup": {
            "python_indexes": [{"url": it} for it in found.python_indexes],
            "python_links": found.python_links,
            "variables": found.variables,
            "files": found.files,
        },
    }
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
