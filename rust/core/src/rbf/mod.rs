//! The rbf kernels.
