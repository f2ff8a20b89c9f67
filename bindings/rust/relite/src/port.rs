use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::sys;
use std::fmt;

/// The name and type of an input or output. It displays as `image: float32[?, 3, 224, 224]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// The name in the model file.
    pub name: String,
    /// The type of the elements.
    pub dtype: DType,
    /// A free extent is `None`, and so is the whole shape if the rank is free.
    pub shape: Option<Vec<Option<usize>>>,
}

impl Port {
    /// The shape, unless something in it is free.
    pub fn fixed_shape(&self) -> Option<Vec<usize>> {
        self.shape.as_ref()?.iter().copied().collect()
    }

    /// # Safety
    /// `raw` must be a tensor or a type from the library.
    pub(crate) unsafe fn from_raw(name: String, raw: &sys::DLTensor) -> Result<Self> {
        // SAFETY: there are `ndim` extents.
        let extent = |axis| usize::try_from(unsafe { *raw.shape.add(axis) }).ok();
        let rank = usize::try_from(raw.ndim).ok();
        Ok(Self {
            name,
            dtype: DType::from_raw(raw.dtype)?,
            shape: rank.map(|rank| (0..rank).map(extent).collect()),
        })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |extent: &Option<usize>| extent.map_or("?".to_owned(), |n| n.to_string());
        let extents = match &self.shape {
            Some(shape) => shape.iter().map(show).collect::<Vec<_>>().join(", "),
            None => "...".to_owned(),
        };
        write!(f, "{}: {}[{extents}]", self.name, self.dtype)
    }
}

/// The index of the output with this name, or an error that lists them all.
pub(crate) fn find_output<'a>(
    name: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<usize> {
    let found = names.clone().position(|known| known == name);
    found.ok_or_else(|| {
        let names: Vec<_> = names.collect();
        Error::invalid(format!(
            "there is no output named {name:?}; the outputs are {names:?}"
        ))
    })
}
