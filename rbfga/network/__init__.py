"""The fitted network, its encoding of columns, its uncertainty and its file."""
