use crate::error::{Error, ErrorKind, Result};
use crate::sys;
use std::fmt;

/// The bits of an IEEE half-precision number, as `half::f16::to_bits` gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct F16(pub u16);

/// The bits of a bfloat16 number, which are the upper half of an `f32`'s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Bf16(pub u16);

/// A Rust type that tensors can hold. Other crates cannot add to these.
pub trait Element: Copy + Send + Sync + 'static + sealed::Sealed {
    /// The tensor's element type.
    const DTYPE: DType;
}

mod sealed {
    /// Has no padding, and any bits are a value, except in a `bool`.
    pub trait Sealed {}
}

macro_rules! dtypes {
    ($($variant:ident: $rust:ty, $name:literal, $code:ident;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("[`", stringify!($rust), "`]")] $variant,)*
        }

        /// Each type's name, DLPack code and size, in the order of the enum.
        const TABLE: &[(DType, &str, u8, usize)] =
            &[$((DType::$variant, $name, sys::$code, size_of::<$rust>()),)*];

        $(
            impl sealed::Sealed for $rust {}
            impl Element for $rust {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

dtypes! {
    F32: f32, "float32", kDLFloat;
    F16: F16, "float16", kDLFloat;
    Bf16: Bf16, "bfloat16", kDLBfloat;
    F64: f64, "float64", kDLFloat;
    I8: i8, "int8", kDLInt;
    I16: i16, "int16", kDLInt;
    I32: i32, "int32", kDLInt;
    I64: i64, "int64", kDLInt;
    U8: u8, "uint8", kDLUInt;
    U16: u16, "uint16", kDLUInt;
    U32: u32, "uint32", kDLUInt;
    U64: u64, "uint64", kDLUInt;
    Bool: bool, "bool", kDLBool;
}

impl DType {
    /// The bytes of one element.
    pub fn size(self) -> usize {
        TABLE[self as usize].3
    }

    pub(crate) fn to_raw(self) -> sys::DLDataType {
        sys::DLDataType {
            code: TABLE[self as usize].2,
            bits: 8 * self.size() as u8,
            lanes: 1,
        }
    }

    pub(crate) fn from_raw(raw: sys::DLDataType) -> Result<Self> {
        let mut all = TABLE.iter().map(|row| row.0);
        all.find(|dtype| dtype.to_raw() == raw).ok_or_else(|| {
            let message = format!("the relite crate has no element type for {raw:?}");
            Error::new(ErrorKind::Unsupported, message)
        })
    }

    /// Makes elements that the library wrote valid in Rust: to it, any byte but 0 is true.
    pub(crate) fn normalize(self, bytes: &mut [u8]) {
        if self == Self::Bool {
            bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(TABLE[*self as usize].1)
    }
}
