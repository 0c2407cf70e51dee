"""Turns, history and recordings. Nothing here needs IPython."""
