"""A notebook as a conversation and as its own recording."""
