"""The parts of the check `speed`: growth.py makes larger inputs, and timing.py times them."""
