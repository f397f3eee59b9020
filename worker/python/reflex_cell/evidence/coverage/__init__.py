"""The parts of the check `coverage`. tracing.py also gives the other checks the tests' calls."""
