"""Models of how results depend on settings, and the preparation of what they learn from."""
