"""The wire: one kept socket per conversation, or HTTP where sockets are refused."""
