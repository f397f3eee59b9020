"""Makes the programs of a repository's cell use the cell's proxy, if it has one.

This adds to reflex_cell/proxy.py what Java and the installers need.
"""

import binascii
import hashlib
import json
import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reflex_cell import proxy

_DESCRIPTION = Path(proxy.DESCRIPTION)
_FOLDER = Path("/sandbox/network")
_TRUSTED = _FOLDER / "certificates.pem"
_JAVA_TRUSTED = _TRUSTED.with_suffix(".jks")
_JAVA_PASSWORD = "changeit"
_HOME = "/sandbox/home"
_EMPTY_INDEX = "http://wheels.reflex.internal/none/"

# From version 3.9 on, Maven ignores Java's proxy without one of these.
_MAVEN_USES_PROXY = (
    "aether.connector.http.useSystemProperties",
    "aether.transport.apache.useSystemProperties",
)


def _java_key_store(certificates: str) -> bytes:
    """Returns the certificates in the JKS format, since Java reads no PEM file."""
    found = re.findall(r"-----BEGIN CERTIFICATE-----([^-]*)-----END", certificates)
    store = struct.pack(">III", 0xFEEDFEED, 2, len(found))
    for number, der in enumerate(map(binascii.a2b_base64, found)):
        store += struct.pack(">IH6sQH5sI", 2, 6, b"%06d" % number, 0, 5, b"X.509", len(der)) + der
    salt = _JAVA_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite"
    return store + hashlib.sha1(salt + store).digest()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _python_sources(indexes: list[dict[str, Any]], links: list[str]) -> dict[str, str]:
    """Points pip and uv at the indexes that the proxy admits, and at the folders of wheels."""
    urls = [it["url"] for it in indexes if it["is_admitted"]]
    chosen = {"PIP_FIND_LINKS": " ".join(links), "UV_FIND_LINKS": ",".join(links)} if links else {}
    if not urls and not links:
        # The proxy will refuse pip, and name the host and the setting.
        urls = [it["url"] for it in indexes]
        chosen["PIP_RETRIES"] = "0"
    if urls:
        chosen |= {"PIP_INDEX_URL": urls[0], "UV_DEFAULT_INDEX": urls[0]}
    elif links:
        # uv has no variable for --no-index, so it gets an index that has nothing.
        chosen |= {"PIP_NO_INDEX": "1", "UV_DEFAULT_INDEX": _EMPTY_INDEX}
    if extra := " ".join(urls[1:]):
        chosen |= {"PIP_EXTRA_INDEX_URL": extra, "UV_EXTRA_INDEX_URL": extra}
    # pip ignores a source without TLS unless it is named here.
    plain = {it.split("/")[2] for it in (*urls, *links) if it.startswith("http://")}
    return chosen | ({"PIP_TRUSTED_HOST": " ".join(sorted(plain))} if plain else {})


def _for_installers(setup: dict[str, Any], environment: Mapping[str, str]) -> dict[str, str]:
    home = Path(environment.get("HOME", _HOME))
    cargo = Path(environment.get("CARGO_HOME", home / ".cargo"))
    folders = {"cargo": cargo, "home": home, "network": _FOLDER}
    for name, text in setup["files"].items():
        folder, _, path = name.partition("/")
        _write(folders[folder] / path, text.encode())
    # An audit is a POST, which the proxy refuses.
    chosen = {"npm_config_globalconfig": str(_FOLDER / "npmrc"), "npm_config_audit": "false"}
    chosen |= {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    chosen |= setup["variables"]
    return chosen | _python_sources(setup["python_indexes"], setup["python_links"])


def variables(environment: Mapping[str, str] = {}) -> dict[str, str]:
    """Returns the variables to lay over `environment`, or none if the cell has no proxy.

    It also writes the files that stand in for variables. Cargo's mirrors go into the environment's
    CARGO_HOME, and Maven's into ~/.m2/settings.xml. Those two belong in the layer, because both
    tools look for their downloads by the mirror that these came from.
    """
    if not _DESCRIPTION.exists():
        return {}
    described = json.loads(_DESCRIPTION.read_bytes())
    chosen = proxy.variables(described["port"], described["hosts"])

    lists_own_name = len(proxy.direct_names(described["hosts"])) < len(proxy.OWN_NAMES)
    java = {"http.nonProxyHosts": ""} if lists_own_name else {}
    for scheme in ("http", "https"):
        java |= {f"{scheme}.proxyHost": proxy.ADDRESS, f"{scheme}.proxyPort": described["port"]}
    if described["setup"]:
        _write(_TRUSTED, described["certificate"].encode())
        _write(_JAVA_TRUSTED, _java_key_store(described["certificate"]))
        chosen |= dict.fromkeys(proxy.CERTIFICATE_VARIABLES, str(_TRUSTED))
        chosen |= _for_installers(described["setup"], environment)
        java["javax.net.ssl.trustStore"] = str(_JAVA_TRUSTED)
        java["javax.net.ssl.trustStorePassword"] = _JAVA_PASSWORD
        java |= dict.fromkeys(_MAVEN_USES_PROXY, "true")
    options = [environment.get("JAVA_TOOL_OPTIONS", ""), *(f"-D{k}={v}" for k, v in java.items())]
    return chosen | {"JAVA_TOOL_OPTIONS": " ".join(options).strip()}
