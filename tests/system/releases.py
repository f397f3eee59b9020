"""What tests/releases/make stores, and test_releases.py expects."""

import hashlib

from harness import ROOT

# Too long to be stored in its row.
LARGE = "x" * 5000
# These follow the clock.
LIVE_COLUMNS = {"workers": ["state", "seen_at", "jobs"]}


def read_migrations():
    paths = sorted((ROOT / "sql/migrations").glob("*.sql"))
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def read_views(fleet):
    """The rows of each view in schema `report`, as JSON has them."""
    fleet.sql("SET timezone = 'UTC'")
    names = fleet.sql("SELECT viewname FROM pg_views WHERE schemaname = 'report' ORDER BY 1")
    rows = "SELECT to_jsonb(each) - %s::text[] FROM report.{} AS each"
    return {
        name: [row for [row] in fleet.sql(rows.format(name), LIVE_COLUMNS.get(name, []))]
        for [name] in names
    }
