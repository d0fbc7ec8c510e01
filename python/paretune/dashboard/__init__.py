"""Watching a stored study while it runs. Only `server` needs the extra `dashboard`."""
