"""The package's place in a running kernel: its hooks, its loop, and its link to the page."""
