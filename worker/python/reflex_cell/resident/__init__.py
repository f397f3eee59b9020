"""What runs in the cell of a resident, which is a box or a service.

The cell's job process is an agent that stays alive and answers the worker's calls. box.py is the
agent of a box, and service.py that of a service. Both are built on agent.py and loop.py.
"""
