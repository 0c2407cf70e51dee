"""Joins the agent to IPython: how steps are approved, run, delivered and undone."""
