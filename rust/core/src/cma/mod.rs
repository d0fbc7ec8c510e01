//! The cma kernels.
