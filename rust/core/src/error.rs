//! The ways in which a kernel can refuse or abandon a call.

/// Messages are shown to users as they are: they name the argument, the cause and the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input has no meaningful result.
    #[error("{0}")]
    Invalid(String),
    /// The input is past a stated limit of size.
    #[error("{0}")]
    TooLarge(String),
    /// The system refused memory.
    #[error("the system refused the memory that this call needs; pass less at a time, or raise the limit")]
    OutOfMemory,
    /// The caller asked the kernel to stop.
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;
