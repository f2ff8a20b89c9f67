//! Runs MegEngine (`.mge`) and ONNX models on Relite.
//!
//! ```
//! use relite::{Model, TensorView};
//!
//! # std::env::set_current_dir("../../../examples/digits").unwrap();
//! let model = Model::load("digits.mge")?;
//! let pixels = vec![0.0_f32; 28 * 28];
//! let outputs = model.run(&[("image", TensorView::new(&pixels, &[1, 1, 28, 28])?)])?;
//! let probabilities: &[f32] = outputs["probabilities"].as_slice()?;
//! assert_eq!(probabilities.len(), 10);
//! # Ok::<(), relite::Error>(())
//! ```
//!
//! A [`Model`] serves any number of threads. A [`Context`] serves one, and can also compute chosen
//! values, write into the caller's memory and be cancelled. Either borrows a tensor only until the
//! call returns.
//!
//! The crate links `librelite.so.1`; [`sys`] says how the build finds it.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod context;
mod dtype;
mod error;
mod handle;
mod library;
mod model;
mod options;
mod port;
mod run;
mod tensor;
mod view;

pub use context::{Canceller, Context};
pub use dtype::{Bf16, DType, Element, F16};
pub use error::{Error, ErrorKind, Result};
pub use library::{cuda_device_count, inspect, isa, memory_in_use, set_memory_limit, version};
pub use model::Model;
pub use options::{Device, Options, Precision};
pub use port::Port;
pub use relite_sys as sys;
pub use tensor::{Outputs, Tensor};
pub use view::{TensorView, TensorViewMut};
