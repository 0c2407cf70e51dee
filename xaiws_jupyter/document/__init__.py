"""The notebook as the user sees it: its cells, the answers that they show, and their history."""
