"""A regular package, so that one of this name which another library installs cannot hide it."""
