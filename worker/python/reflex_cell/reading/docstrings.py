"""Finds what a docstring says of each parameter, in the styles of Google, NumPy and Sphinx."""

import re
from collections.abc import Iterator

_HEADING = re.compile(r"(keyword |other )?(args|arguments|parameters|params|inputs):?", re.I)
_UNDERLINE = re.compile(r"-{3,}")
# These match `:param int n: text`, `n (int): text` and `n, m : int`.
_SPHINX = re.compile(r"[:@](?:param|parameter|arg|argument|keyword) ([^:]+):(.*)")
_GOOGLE = re.compile(r"(?:[-*] )?`?\*{0,2}(\w+)`?(?: ?\(.*?\))? ?(?::| --? )(.*)")
_NUMPY = re.compile(r"([\w*][\w*, ]*)(?::.*)?")


def parameter_texts(docstring: str) -> dict[str, str]:
    """Returns the description of each parameter by its name. `docstring` has been dedented."""
    texts: dict[str, str] = {}
    entries = list(_entries(docstring.splitlines()))
    style: re.Pattern[str] | None = None
    for (head, body), (following, _) in zip(entries, [*entries[1:], ("", [])]):
        if _UNDERLINE.fullmatch(following):
            style = _NUMPY if _HEADING.fullmatch(head) else None
        elif _HEADING.fullmatch(head):
            # The entries are not indented if the heading is the docstring's first line.
            style = None if body else _GOOGLE
            for entry in _entries(body):
                texts.update(_read(_GOOGLE, *entry))
        else:
            texts.update(_read(_SPHINX, head, body) or (_read(style, head, body) if style else {}))
    return texts


def _entries(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yields each line that is not indented under another, with the lines that are."""
    head, indent, body = "", 0, list[str]()
    for line in filter(str.strip, lines):
        its_indent = len(line) - len(line.lstrip())
        if head and its_indent > indent:
            body.append(line)
            continue
        if head:
            yield head, body
        head, indent, body = line.strip(), its_indent, []
    if head:
        yield head, body


def _read(style: re.Pattern[str], head: str, body: list[str]) -> dict[str, str]:
    found = style.fullmatch(head)
    if not found:
        return {}
    if style is _NUMPY:
        names, lines = found[1].split(","), body
    else:
        names, lines = found[1].split()[-1:], [found[2], *body]
    return {name.strip(" *\\"): " ".join(" ".join(lines).split()) for name in names}
