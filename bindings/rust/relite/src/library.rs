//! What concerns the whole process, or no loaded model.

use crate::error::{Result, check};
use crate::handle::{Handle, c_string, copy_text};
use crate::sys;
use std::path::Path;
use std::ptr;

/// The major, minor and patch version of the loaded library, which may be newer than this crate.
pub fn version() -> (u32, u32, u32) {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: the pointers are to locals.
    unsafe { sys::relite_version(&mut major, &mut minor, &mut patch) };
    (major as u32, minor as u32, patch as u32)
}

/// The instruction set that CPU kernels use, such as `avx2`. `RELITE_ISA` caps it.
pub fn isa() -> Result<String> {
    let mut name = ptr::null();
    // SAFETY: on success the name is a constant.
    unsafe { check(sys::relite_isa(&mut name)).map(|()| copy_text(name)) }
}

/// The number of CUDA devices, or an error that says why there is none.
pub fn cuda_device_count() -> Result<usize> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    check(unsafe { sys::relite_device_count(sys::kDLCUDA, &mut count) })?;
    Ok(count as usize)
}

/// Limits the host memory that all of Relite holds in this process. 0 restores the default: three
/// quarters of the machine's or the cgroup's memory.
pub fn set_memory_limit(bytes: usize) -> Result<()> {
    // SAFETY: any thread may call this with any number.
    check(unsafe { sys::relite_set_memory_limit(bytes) })
}

/// The bytes that count against the [memory limit](set_memory_limit) now.
pub fn memory_in_use() -> Result<usize> {
    let mut bytes = 0;
    // SAFETY: the pointer is to a local.
    check(unsafe { sys::relite_memory_usage(&mut bytes, ptr::null_mut()) })?;
    Ok(bytes)
}

/// Describes a model file as JSON: its inputs, outputs, operators and everything unsupported, even
/// if it cannot be loaded.
pub fn inspect(path: impl AsRef<Path>) -> Result<String> {
    let path = c_string(path.as_ref())?;
    // SAFETY: on success the result is a C string that is the caller's to release.
    unsafe {
        let json = Handle::new(
            |json| sys::relite_inspect_file(path.as_ptr(), ptr::null(), json),
            sys::relite_string_destroy,
        )?;
        Ok(copy_text(json.raw()))
    }
}
