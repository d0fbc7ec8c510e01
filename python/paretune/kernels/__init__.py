"""The Rust kernels on plain arrays. Rows are points, and columns are minimised unless stated."""
