"""The release, which is compiled into the extension from Cargo.toml."""

from paretune._core import __version__

__all__ = ["__version__"]
