"""Runs scripts against both sides, and compares their answers. calling.py is the way in."""
