"""The docs name what the product has."""

import re

from harness import ROOT


def test_every_setting_is_described():
    settings = re.findall(r'\{"([A-Z_]+)", AT', (ROOT / "lib/base/settings.c").read_text())
    described = re.findall(r"`((?:REFLEX|SANDBOX)_\w+)`", (ROOT / "docs/settings.md").read_text())
    assert settings and set(settings) == set(described)


def test_every_operation_is_described():
    names = re.findall(r'OPERATION\(\w+, "(.+?)"', (ROOT / "proto/operations.def").read_text())
    page = (ROOT / "docs/protocol.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in page] == []


def test_the_sql_examples_run(new_fleet):
    fleet = new_fleet()
    fleet.run("print('hello')")
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.DOTALL)
    assert queries and all(fleet.sql(query) for query in queries)
