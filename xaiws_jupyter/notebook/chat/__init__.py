"""The chat: its widget, its messages, its turns and what is saved of them."""
