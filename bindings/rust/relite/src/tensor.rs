//! Tensors that a run hands over.

use crate::dtype::{DType, Element};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::port::{self, Port};
use crate::sys;
use crate::view::TensorView;
use std::ops::Index;
use std::ptr::NonNull;
use std::{fmt, slice, vec};

/// A row-major tensor in host memory. It outlives later runs, its context and its model.
///
/// Its elements cannot outlive it:
///
/// ```compile_fail,E0515
/// fn elements(tensor: relite::Tensor) -> &'static [f32] {
///     tensor.as_slice().unwrap()
/// }
/// ```
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    /// Aligned for `dtype`, even when empty.
    bytes: NonNull<[u8]>,
    _owner: Handle<sys::DLManagedTensorVersioned>,
}

// SAFETY: the bytes belong to the tensor alone, and any thread may release them.
unsafe impl Send for Tensor {}
// SAFETY: nothing writes to the bytes after `adopt`.
unsafe impl Sync for Tensor {}

impl Tensor {
    /// # Safety
    /// `owner` must be an output that was taken from a context, in host memory.
    pub(crate) unsafe fn adopt(owner: Handle<sys::DLManagedTensorVersioned>) -> Result<Self> {
        // SAFETY: by the caller.
        let raw = unsafe { &(*owner.raw()).dl_tensor };
        // SAFETY: it is a tensor from the library.
        let port = unsafe { Port::from_raw(String::new(), raw) }?;
        let shape = port.fixed_shape().expect("a result has no free extents");
        let count = shape.iter().fold(1, |count, &n| n.saturating_mul(count));
        if count > 0 && !raw.strides.is_null() {
            // SAFETY: there is a stride for each axis.
            let strides = unsafe { slice::from_raw_parts(raw.strides, shape.len()) };
            assert!(is_row_major(&shape, strides), "a result is row-major");
        }
        let data = raw.data.cast::<u8>().wrapping_add(raw.byte_offset as usize);
        let data = match count {
            0 => NonNull::<u64>::dangling().cast(),
            _ => NonNull::new(data).expect("a result has data"),
        };
        let mut bytes = NonNull::slice_from_raw_parts(data, count * port.dtype.size());
        // SAFETY: a taken output is row-major, aligned, and nobody else's.
        port.dtype.normalize(unsafe { bytes.as_mut() });
        Ok(Self {
            dtype: port.dtype,
            shape,
            bytes,
            _owner: owner,
        })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each axis. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements. Fails unless they are of type `T`: nothing is converted.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if T::DTYPE != self.dtype {
            let message = format!("the tensor holds {}, not {}", self.dtype, T::DTYPE);
            return Err(Error::invalid(message));
        }
        let count = self.bytes.len() / size_of::<T>();
        // SAFETY: the bytes are aligned and normalized values of `T`, and live as long as `self`.
        Ok(unsafe { slice::from_raw_parts(self.bytes.as_ptr().cast(), count) })
    }

    /// The memory of the elements, whatever their type.
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the bytes live as long as `self`.
        unsafe { self.bytes.as_ref() }
    }

    /// The tensor as an input to another run, without a copy.
    pub fn view(&self) -> TensorView<'_> {
        TensorView::from_bytes(self.as_bytes(), self.dtype, &self.shape, None)
            .expect("a tensor fills its shape")
    }
}

fn is_row_major(shape: &[usize], strides: &[i64]) -> bool {
    let inner = |axis: usize| shape[axis + 1..].iter().product::<usize>() as i64;
    (0..shape.len()).all(|axis| shape[axis] == 1 || strides[axis] == inner(axis))
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Tensor({}{:?})", self.dtype, self.shape)
    }
}

/// The results of a run, in the order of the model's outputs or of the chosen ones.
///
/// `outputs["name"]` and `outputs[0]` panic if there is no such output; [`get`](Self::get) does not.
#[derive(Debug)]
pub struct Outputs(pub(crate) Vec<(String, Tensor)>);

impl Outputs {
    /// The output with this name.
    pub fn get(&self, name: &str) -> Result<&Tensor> {
        Ok(&self[self.find(name)?])
    }

    /// Takes the output with this name out, to keep it without the others.
    pub fn remove(&mut self, name: &str) -> Result<Tensor> {
        Ok(self.0.remove(self.find(name)?).1)
    }

    /// Each output's name and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Tensor)> {
        self.0.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    /// The number of outputs.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none, as when all went into the caller's memory.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, name: &str) -> Result<usize> {
        port::find_output(name, self.0.iter().map(|(name, _)| name))
    }
}

impl Index<&str> for Outputs {
    type Output = Tensor;

    #[track_caller]
    fn index(&self, name: &str) -> &Tensor {
        match self.get(name) {
            Ok(tensor) => tensor,
            Err(error) => panic!("{error}"),
        }
    }
}

impl Index<usize> for Outputs {
    type Output = Tensor;

    #[track_caller]
    fn index(&self, index: usize) -> &Tensor {
        &self.0[index].1
    }
}

impl IntoIterator for Outputs {
    type Item = (String, Tensor);
    type IntoIter = vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
