//! The hypervolume kernels.
