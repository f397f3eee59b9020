"""The fault test, short: each kind of fault once."""

import ordeal
from harness import needs_root


@needs_root
def test_nothing_is_lost_or_recorded_twice(tmp_path):
    assert ordeal.run(
        tmp_path, seed=1, runs=500, faults=17, lease_ms=600, has_long_faults=False
    )
