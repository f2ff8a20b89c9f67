//! Raw bindings to all of `relite.h`, which documents them. The `relite` crate is the safe way in.
//!
//! The build script takes `librelite.so.1` from the folder that `RELITE_LIB_DIR` names, or else
//! from `dist/lib` of the checkout that holds this crate, or else from `pkg-config`.

#![no_std]
#![allow(non_camel_case_types, non_upper_case_globals)]

mod dlpack;
mod generated;

pub use dlpack::*;
pub use generated::*;
