//! The pareto kernels.
