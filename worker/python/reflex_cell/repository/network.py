"""Makes the programs of a cell use the cell's proxy, if it has one.

The worker describes the proxy in network.json (see worker/grants/proxy.h), which never holds a
credential. Nothing here enforces anything: a program that ignores these variables has no network.
"""

import binascii
import hashlib
import json
import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_DESCRIPTION = Path("/sandbox/network.json")
_FOLDER = Path("/sandbox/network")
_TRUSTED = _FOLDER / "certificates.pem"
_JAVA_TRUSTED = _TRUSTED.with_suffix(".jks")
_JAVA_PASSWORD = "changeit"
_HOME = "/sandbox/home"
_ADDRESS = "127.0.0.1"
_EMPTY_INDEX = "http://wheels.reflex.internal/none/"

_PROXY_VARIABLES = """
    http_proxy https_proxy HTTP_PROXY HTTPS_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY
""".split()
# From version 3.9 on, Maven ignores Java's proxy without one of these.
_MAVEN_USES_PROXY = (
    "aether.connector.http.useSystemProperties",
    "aether.transport.apache.useSystemProperties",
)
_CERTIFICATE_VARIABLES = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT NODE_EXTRA_CA_CERTS
    CARGO_HTTP_CAINFO CONDA_SSL_VERIFY MAMBA_SSL_VERIFY
""".split()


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
    proxy = json.loads(_DESCRIPTION.read_bytes())
    chosen = dict.fromkeys(_PROXY_VARIABLES, f"http://{_ADDRESS}:{proxy['port']}")
    chosen["NODE_USE_ENV_PROXY"] = "1"
    # A mirror on the worker's loopback is not on the cell's, so requests for it need the proxy.
    listed = {it.partition(":")[0] for it in proxy["hosts"].split()}
    direct = [it for it in ("localhost", _ADDRESS, "cell") if it not in listed]
    chosen["no_proxy"] = chosen["NO_PROXY"] = ",".join(direct)

    java = {"http.nonProxyHosts": ""} if len(direct) < 3 else {}
    for scheme in ("http", "https"):
        java |= {f"{scheme}.proxyHost": _ADDRESS, f"{scheme}.proxyPort": proxy["port"]}
    if proxy["setup"]:
        _write(_TRUSTED, proxy["certificate"].encode())
        _write(_JAVA_TRUSTED, _java_key_store(proxy["certificate"]))
        chosen |= dict.fromkeys(_CERTIFICATE_VARIABLES, str(_TRUSTED))
        chosen |= _for_installers(proxy["setup"], environment)
        java["javax.net.ssl.trustStore"] = str(_JAVA_TRUSTED)
        java["javax.net.ssl.trustStorePassword"] = _JAVA_PASSWORD
        java |= dict.fromkeys(_MAVEN_USES_PROXY, "true")
    options = [environment.get("JAVA_TOOL_OPTIONS", ""), *(f"-D{k}={v}" for k, v in java.items())]
    return chosen | {"JAVA_TOOL_OPTIONS": " ".join(options).strip()}
