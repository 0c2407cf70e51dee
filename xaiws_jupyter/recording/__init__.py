"""Finds a paid answer for each call, and keeps the new ones."""
