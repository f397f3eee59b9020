"""The parts of the check `mutation`: the faults, the mutants that have them, and their runs."""
