"""How code can recognise its tests, for the check `special_cases`.

lookups.py finds the branches and tables that give a fixed answer for a fixed input. suspicion.py
keeps those that look like a list of the tests' inputs, and proof.py runs them beside inputs that
are nearly the same. awareness.py is about code that asks whether a test is running.
"""
