"""The docs name what the product has."""

import re
import subprocess

from harness import ROOT

PROMOTION_PAGE = ROOT / "docs/promotion.md"


def test_every_setting_is_described():
    settings = re.findall(r'\{"([A-Z_]+)", AT', (ROOT / "lib/base/settings.c").read_text())
    described = re.findall(r"`([A-Z]+_[A-Z_]+)`", (ROOT / "docs/settings.md").read_text())
    assert settings and {*settings, "NO_COLOR"} == set(described)


def test_every_operation_is_described():
    names = re.findall(r'OPERATION\(\w+, "(.+?)"', (ROOT / "proto/operations.def").read_text())
    page = (ROOT / "docs/protocol.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in page] == []


def test_every_event_of_the_log_is_described():
    call = r'log_(?:info|warning|error)\(|"(?:info|warning|error)",'
    code = " ".join(path.read_text() for path in ROOT.glob("*/**/*.c") if "build" not in path.parts)
    names = set(re.findall(rf'(?:{call})\s*"(\w+)",', code))
    page = (ROOT / "docs/operations.md").read_text()
    assert len(names) > 20 and [name for name in names if f"`{name}`" not in page] == []


def test_the_walk_through_promotion_works(new_fleet):
    fleet = new_fleet(REFLEX_SCRUTINY="")
    [script] = re.findall(r"```sh\n(reflex init.*?)```", PROMOTION_PAGE.read_text(), re.DOTALL)
    path = {"PATH": f"{fleet.program.parent}:/usr/bin:/bin"}
    subprocess.run(["bash", "-ec", script], cwd=fleet.folder, env=path, check=True)
    versions = fleet.lines("history", "summarize_invoice")
    assert [(v["version"], v["serving"]) for v in versions] == [("1.0.0", True), ("1.1.0", False)]
    ran = "SELECT version FROM report.runs WHERE verified AND outcome = 'ok' ORDER BY id"
    assert fleet.sql(ran) == [("1.0.0",), ("1.1.0",), ("1.0.0",)]
