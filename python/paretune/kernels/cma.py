"""The cma kernels."""

__all__: list[str] = []
