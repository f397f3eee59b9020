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
_TRUSTED = Path("/sandbox/network/certificates.pem")
_JAVA_TRUSTED = _TRUSTED.with_suffix(".jks")
_JAVA_PASSWORD = "changeit"
_HOME = "/sandbox/home"

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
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


def _python_sources(indexes: list[str], wheels: str | None) -> dict[str, str]:
    """Points pip and uv at the indexes that the proxy admits, and at REFLEX_WHEELS's folder."""
    chosen = {"PIP_FIND_LINKS": wheels, "UV_FIND_LINKS": wheels} if wheels else {}
    if indexes:
        chosen |= {"PIP_INDEX_URL": indexes[0], "UV_DEFAULT_INDEX": indexes[0]}
    elif wheels:
        chosen |= {"PIP_NO_INDEX": "1", "UV_DEFAULT_INDEX": wheels}
    else:
        chosen |= {"PIP_RETRIES": "0"}  # The proxy will refuse pip, and name the setting.
    if extra := " ".join(indexes[1:]):
        chosen |= {"PIP_EXTRA_INDEX_URL": extra, "UV_EXTRA_INDEX_URL": extra}
    return chosen


def _for_installers(setup: dict[str, Any], environment: Mapping[str, str]) -> dict[str, str]:
    home = Path(environment.get("HOME", _HOME))
    folders = {"cargo": Path(environment.get("CARGO_HOME", home / ".cargo")), "home": home}
    for name, text in setup["files"].items():
        folder, _, path = name.partition("/")
        _write(folders[folder] / path, text.encode())
    chosen: dict[str, str] = setup["variables"]
    return chosen | _python_sources(setup["python_indexes"], setup["wheels"])


def variables(environment: Mapping[str, str] = {}) -> dict[str, str]:
    """Returns the variables to lay over `environment`, or none if the cell has no proxy.

    It also writes the files that stand in for variables. Cargo's mirrors go into the environment's
    CARGO_HOME, and Maven's into ~/.m2/settings.xml. Those two belong in the layer, because both
    tools look for their downloads by the mirror that these came from.
    """
    if not _DESCRIPTION.exists():
        return {}
    proxy = json.loads(_DESCRIPTION.read_bytes())
    address, port = proxy["address"], proxy["port"]
    chosen = dict.fromkeys(_PROXY_VARIABLES, f"http://{address}:{port}")
    chosen["NODE_USE_ENV_PROXY"] = "1"
    # A mirror on the worker's loopback is not on the cell's, so requests for it need the proxy.
    direct = [it for it in ("localhost", "127.0.0.1") if it not in proxy["hosts"]]
    chosen["no_proxy"] = chosen["NO_PROXY"] = ",".join(direct)

    java = [f"-D{it}.proxyHost={address} -D{it}.proxyPort={port}" for it in ("http", "https")]
    if proxy["certificates"]:
        _write(_TRUSTED, proxy["certificates"].encode())
        _write(_JAVA_TRUSTED, _java_key_store(proxy["certificates"]))
        chosen |= dict.fromkeys(_CERTIFICATE_VARIABLES, str(_TRUSTED))
        java.append(f"-Djavax.net.ssl.trustStore={_JAVA_TRUSTED}")
        java.append(f"-Djavax.net.ssl.trustStorePassword={_JAVA_PASSWORD}")
    chosen["JAVA_TOOL_OPTIONS"] = " ".join([environment.get("JAVA_TOOL_OPTIONS", ""), *java]).strip()
    return chosen | (_for_installers(proxy["setup"], environment) if proxy["setup"] else {})
