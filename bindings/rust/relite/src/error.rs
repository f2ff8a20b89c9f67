use crate::handle::copy_text;
use crate::sys;
use std::fmt;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Models and contexts stay usable after any error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Such as a wrong input name, type or shape.
    InvalidArgument,
    /// The file is damaged, or not a model.
    InvalidModel,
    /// The model needs something that Relite lacks, or passed the loop limit.
    Unsupported,
    /// A file could not be read or written.
    Io,
    /// An allocation failed, or would pass the memory limit.
    OutOfMemory,
    /// The device is missing, or failed.
    Device,
    /// The run was cancelled.
    Cancelled,
    /// A bug in Relite, or a kind that this crate does not know.
    Internal,
}

impl Error {
    /// The kind, for programs. [`Display`](fmt::Display) gives the cause, for people.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Takes the status of this thread's latest call into the library.
pub(crate) fn check(status: sys::relite_status) -> Result<()> {
    let kind = match status {
        sys::RELITE_OK => return Ok(()),
        sys::RELITE_INVALID_ARGUMENT => ErrorKind::InvalidArgument,
        sys::RELITE_INVALID_MODEL => ErrorKind::InvalidModel,
        sys::RELITE_UNSUPPORTED => ErrorKind::Unsupported,
        sys::RELITE_IO_ERROR => ErrorKind::Io,
        sys::RELITE_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        sys::RELITE_DEVICE_ERROR => ErrorKind::Device,
        sys::RELITE_CANCELLED => ErrorKind::Cancelled,
        _ => ErrorKind::Internal,
    };
    // SAFETY: the message is never null, and lasts until this thread's next failure.
    let message = unsafe { copy_text(sys::relite_last_error()) };
    Err(Error::new(kind, message))
}
