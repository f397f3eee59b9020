"""The checks. Each module has the name of its check, and two functions.

    check(case: Case, budget: Budget) -> Section
    replay(case: Case, witness: dict[str, Any]) -> Replay
"""
