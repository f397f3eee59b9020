"""Counts the reflexes with a subtle bug that promotion stops, while the correct version serves.

Each line of the file has a `name`, the sources `correct`, `buggy` and `harmless`, and `tests` that
all three pass. Run it with `tests/bench/run subtle_bugs FILE`.
"""

import json
import sys
from pathlib import Path
from typing import Any

from fleet import TAGS, Fleet, arguments, local_fleet

REQUIRED = 0.9


def promote(fleet: Fleet, row: dict[str, str], version: str, *options: str) -> Any:
    fleet.write(f"reflexes/sandbox/{row['name']}.py", f"{row[version]}\n{TAGS}")
    fleet.write(f"tests/reflex/{row['name']}_tests.py", row["tests"])
    done = fleet.attempt("promote", row["name"], "--json", *options)
    return json.loads(done.stdout)


def stops(promotion: Any) -> list[str]:
    stages = promotion["stages"][:-1]
    return [it["name"] for it in stages if it["verdict"] in ("failed", "waiting")]


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.file.read_text().splitlines()]

    stopped = witnessed = differing = 0
    with local_fleet(options.bin) as fleet:
        for row in rows:
            promote(fleet, row, "correct", "--force", "--reason", "it is known to be correct")
            buggy = promote(fleet, row, "buggy")
            stopped += bool(stops(buggy))
            differs = "behaviour" in stops(buggy)
            witnessed += differs and fleet.attempt("replay", buggy["id"]).returncode == 0
            if not stops(buggy):
                fleet.text("rollback", row["name"])
            harmless = promote(fleet, row, "harmless")
            differing += "behaviour" in stops(harmless)
            print(f"{row['name']:<10} buggy {stops(buggy)}, harmless {stops(harmless)}", flush=True)

    print(f"{len(rows)} buggy versions: {stopped} stopped, {witnessed} with a witness that replays")
    print(f"{len(rows)} harmless versions: {differing} said to differ")
    return int(witnessed < REQUIRED * len(rows) or differing > 0)


if __name__ == "__main__":
    sys.exit(main())
