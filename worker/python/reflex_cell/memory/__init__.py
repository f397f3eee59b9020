"""What the fleet does about reflex_sandbox.memory() when it tests and promotes a reflex.

fresh.py gives each test of a suite its own memory. schema.py and drift.py are the jobs of the stage
`memory`, which lib/rules/promotion/stages/memory.c describes.
"""
