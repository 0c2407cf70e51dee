"""Everything that knows of IPython: cells, magics, views and the chat."""
