"""Decisions without I/O. Time and chance are arguments."""
