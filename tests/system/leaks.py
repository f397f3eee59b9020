"""Searches bytes for a value, in the encodings in which a program or a database would keep it."""

import base64
import json
from urllib.parse import quote, quote_plus

# Masking leaves no stretch of a secret that is this long.
PIECE_SIZE = 12


def _base64_cores(data, encode):
    """Yields what base64 makes of `data` after 0, 1 and 2 other bytes, whatever those are."""
    for before in range(3):
        yield encode(b"." * before + data)[(0, 2, 3)[before] : (before + len(data)) * 4 // 3]


def _forms(value):
    raw = value.encode()
    return {
        "plain": [raw[at : at + PIECE_SIZE] for at in range(0, len(raw) - PIECE_SIZE + 1, 7)],
        "lower case": [raw.lower()],
        "JSON": [json.dumps(value)[1:-1].encode()],
        "URL": [quote(value, safe="").encode(), quote_plus(value).encode()],
        "hexadecimal": [raw.hex().encode(), raw.hex().upper().encode()],
        "base64": [
            core
            for encode in (base64.b64encode, base64.urlsafe_b64encode)
            for core in _base64_cores(raw, encode)
        ],
    }


ENCODINGS = set(_forms("any value at all"))


def encodings_found(value, kept):
    """Returns the names of the encodings in which `kept` has the value. Each is also looked for
    inside a second one, since a dump has binary columns in hexadecimal and a reply has files in
    base64."""
    return {
        name
        for name, forms in _forms(value).items()
        if any(
            wrapped in kept
            for form in forms
            for wrapped in (form, form.hex().encode(), *_base64_cores(form, base64.b64encode))
        )
    }
