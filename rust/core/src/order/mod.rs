//! Sorting and ordered sets for the sweeps.
