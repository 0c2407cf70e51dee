"""Drivers shared by the tests."""
