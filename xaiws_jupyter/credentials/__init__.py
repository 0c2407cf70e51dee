"""Which key goes to which server."""
