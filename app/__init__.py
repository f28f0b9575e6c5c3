"""The server, and the commands over it."""
