//! Tensors in the caller's memory.

use crate::dtype::{DType, Element};
use crate::error::{Error, Result};
use crate::options::Device;
use crate::sys;
use std::ffi::c_void;
use std::{fmt, slice};

const MAX_RANK: usize = 12;

/// A type, shape and strides that are known to stay inside a slice.
#[derive(Clone, Copy)]
struct Layout {
    dtype: DType,
    rank: usize,
    shape: [i64; MAX_RANK],
    strides: Option<[i64; MAX_RANK]>,
}

impl Layout {
    /// Without strides it is row-major, and must fill all `len` elements.
    fn new(dtype: DType, len: usize, shape: &[usize], strides: Option<&[usize]>) -> Result<Self> {
        let layout = Self {
            dtype,
            rank: shape.len(),
            shape: to_raw_dims(shape)?,
            strides: strides.map(to_raw_dims).transpose()?,
        };
        // Saturating is enough: no slice has `usize::MAX` elements.
        let count = shape.iter().fold(1, |count, &n| n.saturating_mul(count));
        let problem = match strides {
            None if count != len => format!("the shape {shape:?} needs {count} elements"),
            Some(strides) if strides.len() != shape.len() => {
                let message = format!("the shape {shape:?} and strides {strides:?} differ in rank");
                return Err(Error::invalid(message));
            }
            Some(strides) if count > 0 && last_offset(shape, strides) >= len => {
                let last = last_offset(shape, strides);
                format!("the shape {shape:?} with strides {strides:?} reaches element {last}")
            }
            _ => return Ok(layout),
        };
        Err(Error::invalid(format!(
            "{problem}, but the slice has {len}"
        )))
    }

    /// The result points into `self`.
    fn describe(&self, data: *mut c_void) -> sys::DLTensor {
        let strides = self.strides.as_ref();
        sys::DLTensor {
            data,
            device: Device::Cpu.to_raw(),
            ndim: self.rank as i32,
            dtype: self.dtype.to_raw(),
            shape: self.shape.as_ptr().cast_mut(),
            strides: strides.map_or(std::ptr::null_mut(), |strides| strides.as_ptr().cast_mut()),
            byte_offset: 0,
        }
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, &self.shape[..self.rank])
    }
}

fn last_offset(shape: &[usize], strides: &[usize]) -> usize {
    let reaches = (shape.iter().zip(strides)).map(|(n, &stride)| (n - 1).saturating_mul(stride));
    reaches.fold(0, usize::saturating_add)
}

fn to_raw_dims(dims: &[usize]) -> Result<[i64; MAX_RANK]> {
    if dims.len() > MAX_RANK {
        return Err(Error::invalid(format!(
            "{dims:?} has more than {MAX_RANK} axes"
        )));
    }
    let mut raw = [0; MAX_RANK];
    for (raw, &dim) in raw.iter_mut().zip(dims) {
        *raw = i64::try_from(dim).map_err(|_| Error::invalid(format!("{dims:?} is too large")))?;
    }
    Ok(raw)
}

/// An input: a borrowed slice with a shape. Runs read it in place.
///
/// It cannot outlive the slice:
///
/// ```compile_fail,E0505
/// let pixels = vec![0.0_f32; 4];
/// let view = relite::TensorView::new(&pixels, &[4]).unwrap();
/// drop(pixels);
/// println!("{view:?}");
/// ```
///
/// Nor can the slice change under it:
///
/// ```compile_fail,E0502
/// let mut pixels = vec![0.0_f32; 4];
/// let view = relite::TensorView::new(&pixels, &[4]).unwrap();
/// pixels.push(1.0);
/// println!("{view:?}");
/// ```
#[derive(Clone, Copy)]
pub struct TensorView<'a> {
    bytes: &'a [u8],
    layout: Layout,
}

impl<'a> TensorView<'a> {
    /// A row-major tensor. Fails unless the shape has exactly the slice's number of elements.
    pub fn new<T: Element>(data: &'a [T], shape: &[usize]) -> Result<Self> {
        Self::from_bytes(as_bytes(data), T::DTYPE, shape, None)
    }

    /// A tensor whose axes step by `strides` elements. Fails if it reaches beyond the slice.
    ///
    /// ```
    /// // Interleaved RGB pixels, as the planes that most models take.
    /// let (height, width) = (4, 6);
    /// let rgb = vec![0.0_f32; height * width * 3];
    /// relite::TensorView::with_strides(&rgb, &[1, 3, height, width], &[0, 1, width * 3, 3])?;
    /// # Ok::<(), relite::Error>(())
    /// ```
    pub fn with_strides<T: Element>(
        data: &'a [T],
        shape: &[usize],
        strides: &[usize],
    ) -> Result<Self> {
        Self::from_bytes(as_bytes(data), T::DTYPE, shape, Some(strides))
    }

    pub(crate) fn from_bytes(
        bytes: &'a [u8],
        dtype: DType,
        shape: &[usize],
        strides: Option<&[usize]>,
    ) -> Result<Self> {
        let layout = Layout::new(dtype, bytes.len() / dtype.size(), shape, strides)?;
        Ok(Self { bytes, layout })
    }

    /// For reading only. The result points into `self`.
    pub(crate) fn describe(&self) -> sys::DLTensor {
        self.layout.describe(self.bytes.as_ptr().cast_mut().cast())
    }
}

fn as_bytes<T: Element>(data: &[T]) -> &[u8] {
    // SAFETY: elements have no padding.
    unsafe { slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) }
}

impl fmt::Debug for TensorView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("TensorView").field(&self.layout).finish()
    }
}

/// Memory for an output: a mutably borrowed slice with a shape, for
/// [`Context::run_into`](crate::Context::run_into).
///
/// A slice cannot be an input and an output at once:
///
/// ```compile_fail,E0502
/// # use relite::{Context, Result, TensorView, TensorViewMut};
/// fn in_place(context: &mut Context, data: &mut [f32]) -> Result<relite::Outputs> {
///     let x = TensorView::new(data, &[4])?;
///     context.run_into(&[("x", x)], &mut [("y", TensorViewMut::new(data, &[4])?)])
/// }
/// ```
///
/// Nor can it be two outputs:
///
/// ```compile_fail,E0499
/// # use relite::TensorViewMut;
/// let mut data = [0.0_f32; 4];
/// let both = [TensorViewMut::new(&mut data, &[4]), TensorViewMut::new(&mut data, &[4])];
/// ```
pub struct TensorViewMut<'a> {
    bytes: &'a mut [u8],
    layout: Layout,
}

impl<'a> TensorViewMut<'a> {
    /// A row-major tensor. Fails unless the shape has exactly the slice's number of elements.
    pub fn new<T: Element>(data: &'a mut [T], shape: &[usize]) -> Result<Self> {
        Self::from_slice(data, shape, None)
    }

    /// A tensor whose axes step by `strides` elements. Fails if it reaches beyond the slice.
    pub fn with_strides<T: Element>(
        data: &'a mut [T],
        shape: &[usize],
        strides: &[usize],
    ) -> Result<Self> {
        Self::from_slice(data, shape, Some(strides))
    }

    fn from_slice<T: Element>(
        data: &'a mut [T],
        shape: &[usize],
        strides: Option<&[usize]>,
    ) -> Result<Self> {
        let layout = Layout::new(T::DTYPE, data.len(), shape, strides)?;
        let (start, size) = (data.as_mut_ptr().cast(), size_of_val(data));
        // SAFETY: elements have no padding, and `normalize` follows every write.
        let bytes = unsafe { slice::from_raw_parts_mut(start, size) };
        Ok(Self { bytes, layout })
    }

    /// The result points into `self`. Call `normalize` after writing through it.
    pub(crate) fn describe(&mut self) -> sys::DLTensor {
        self.layout.describe(self.bytes.as_mut_ptr().cast())
    }

    pub(crate) fn normalize(&mut self) {
        self.layout.dtype.normalize(self.bytes);
    }
}

impl fmt::Debug for TensorViewMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("TensorViewMut").field(&self.layout).finish()
    }
}
