"""The variables that lead a cell's programs to its proxy.

The worker describes the proxy in DESCRIPTION (see worker/grants/proxy.h), which never holds a
credential. Nothing here enforces anything: a program that ignores these variables has no network.
"""

DESCRIPTION = "/sandbox/network.json"
ADDRESS = "127.0.0.1"
OWN_NAMES = ("localhost", ADDRESS, "cell")

_PROXY_VARIABLES = """
    http_proxy https_proxy HTTP_PROXY HTTPS_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY
""".split()
CERTIFICATE_VARIABLES = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT NODE_EXTRA_CA_CERTS
    CARGO_HTTP_CAINFO CONDA_SSL_VERIFY MAMBA_SSL_VERIFY
""".split()


def direct_names(hosts: str) -> list[str]:
    """Returns the names that lead to the cell itself. A listed one means the worker's loopback,
    which is not the cell's, so requests for it need the proxy."""
    listed = {it.partition(":")[0] for it in hosts.split()}
    return [it for it in OWN_NAMES if it not in listed]


def variables(port: int, hosts: str) -> dict[str, str]:
    chosen = dict.fromkeys(_PROXY_VARIABLES, f"http://{ADDRESS}:{port}")
    chosen["NODE_USE_ENV_PROXY"] = "1"
    chosen["no_proxy"] = chosen["NO_PROXY"] = ",".join(direct_names(hosts))
    return chosen
