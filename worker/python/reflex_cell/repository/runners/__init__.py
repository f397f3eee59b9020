"""Has each test runner that a command starts write a result for each test, and reads those."""

from reflex_cell.repository.runners.shardable import why_no_shards

__all__ = ["why_no_shards"]
