"""The parts of the check `behaviour`: search.py looks for a difference, and inquiry.py follows it
up, until claims.py has excused it or explanations.py has put it into words.
"""
