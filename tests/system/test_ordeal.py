"""The fault test, short: each kind of fault once."""

import ordeal
import pytest
from harness import needs_root


@needs_root
@pytest.mark.long
def test_nothing_is_lost_or_recorded_twice(tmp_path):
    sizes = {"runs": 500, "faults": 20, "landings": 8, "clashes": 2}
    assert ordeal.run(tmp_path, seed=1, **sizes, lease_ms=600, has_long_faults=False)
