"""Grok in Jupyter."""
