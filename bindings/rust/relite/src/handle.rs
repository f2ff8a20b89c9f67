//! Ownership of the C API's handles, and its strings.

use crate::error::{Error, Result, check};
use crate::sys;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

/// Something that the library made, and the function that destroys it.
pub(crate) struct Handle<T> {
    raw: *mut T,
    destroy: unsafe extern "C" fn(*mut T),
}

// SAFETY: no handle is tied to a thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: sharing only gives out the raw pointer, whose users answer for the C API's rules.
unsafe impl<T> Sync for Handle<T> {}

impl<T> Handle<T> {
    /// # Safety
    /// If `create` succeeds, it must have written a pointer that `destroy` releases.
    pub(crate) unsafe fn new(
        create: impl FnOnce(*mut *mut T) -> sys::relite_status,
        destroy: unsafe extern "C" fn(*mut T),
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        check(create(&mut raw))?;
        Ok(Self { raw, destroy })
    }

    pub(crate) fn raw(&self) -> *mut T {
        self.raw
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`. Handles can be destroyed in any order.
        unsafe { (self.destroy)(self.raw) }
    }
}

/// A name or a path for the C API.
pub(crate) fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text.as_bytes()).map_err(|_| Error::invalid(format!("{text:?} has a NUL byte")))
}

/// # Safety
/// `text` must be a C string.
pub(crate) unsafe fn copy_text(text: *const c_char) -> String {
    // SAFETY: by the caller.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().into_owned()
}
