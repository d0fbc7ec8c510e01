"""The pareto kernels."""

__all__: list[str] = []
