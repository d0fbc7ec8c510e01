"""Bridges to other libraries. Each module imports its own, so importing this one costs nothing."""
