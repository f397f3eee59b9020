"""The jobs that read a reflex's source and execute none of it.

They are inspector, simulation, preparation, edge_cases and scanner. Each runs in a cell, since even
parsing a user's code is not done outside one. The other modules are their helpers.
"""
