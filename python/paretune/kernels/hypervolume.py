"""The hypervolume kernels."""

__all__: list[str] = []
