"""The rbf kernels."""

__all__: list[str] = []
