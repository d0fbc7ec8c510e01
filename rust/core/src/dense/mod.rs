//! Dense algebra for the surrogates.
