"""What runs in a cell that stays alive: the agent of a box, and the supervisor of a service."""
