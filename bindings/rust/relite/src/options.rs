use crate::error::{Result, check};
use crate::handle::{Handle, c_string};
use crate::model::Model;
use crate::sys;
use std::path::{Path, PathBuf};
use std::ptr;

/// Where a model computes. Tensors are in host memory either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The host's processors.
    #[default]
    Cpu,
    /// The CUDA device with this number. One that cannot run is an error, never the CPU instead.
    Cuda(u16),
}

impl Device {
    pub(crate) fn to_raw(self) -> sys::DLDevice {
        let (device_type, device_id) = match self {
            Self::Cpu => (sys::kDLCPU, 0),
            Self::Cuda(id) => (sys::kDLCUDA, id.into()),
        };
        sys::DLDevice {
            device_type,
            device_id,
        }
    }
}

/// How far float32 convolutions and products may round their factors, on a device that gains by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Not at all.
    #[default]
    F32,
    /// To TF32.
    Tf32,
    /// To TF32 or float16.
    F16,
}

/// How to load and run a model.
///
/// ```
/// # std::env::set_current_dir("../../../examples/digits").unwrap();
/// let model = relite::Options::new().threads(2).load("digits.mge")?;
/// # Ok::<(), relite::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    device: Device,
    threads: usize,
    precision: Precision,
    reference: bool,
    tune: bool,
    tuning_cache: Option<PathBuf>,
    loop_limit: u64,
    compressed_weights: bool,
}

impl Options {
    /// The defaults: strict float32, on a thread for each CPU.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where the model computes.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Up to 1024 CPU threads, the caller's included; 0 is one for each CPU. Results do not depend
    /// on the number.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The least precision that float32 operators may use.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Runs the graph as the file has it, on the plain reference code. That is very slow.
    pub fn reference(self, reference: bool) -> Self {
        Self { reference, ..self }
    }

    /// Times each operator's algorithms during the first run at a shape, and keeps the fastest.
    pub fn tune(self, tune: bool) -> Self {
        Self { tune, ..self }
    }

    /// A file of tuned choices. It is always read, and added to only with [`tune`](Self::tune).
    pub fn tuning_cache(self, path: impl Into<PathBuf>) -> Self {
        let tuning_cache = Some(path.into());
        Self {
            tuning_cache,
            ..self
        }
    }

    /// The most trips that all loops of one run may make together; 0 is the default, 10,000,000.
    pub fn loop_limit(self, loop_limit: u64) -> Self {
        Self { loop_limit, ..self }
    }

    /// Reads a MegEngine model's weights in the form of MegEngine Lite's `has_compression`.
    pub fn compressed_weights(self, compressed_weights: bool) -> Self {
        Self {
            compressed_weights,
            ..self
        }
    }

    /// As [`Model::load`], with these options.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let (path, options) = (c_string(path.as_ref())?, self.to_raw()?);
        // SAFETY: the arguments outlive the call, which copies them.
        Model::new(unsafe {
            Handle::new(
                |model| sys::relite_model_load_file(path.as_ptr(), options.raw(), model),
                sys::relite_model_destroy,
            )
        }?)
    }

    /// As [`Model::from_bytes`], with these options.
    pub fn load_bytes(&self, bytes: &[u8]) -> Result<Model> {
        let (start, options) = (bytes.as_ptr().cast(), self.to_raw()?);
        // SAFETY: the arguments outlive the call, and the model keeps no hold on them.
        Model::new(unsafe {
            Handle::new(
                |model| sys::relite_model_load_memory(start, bytes.len(), options.raw(), model),
                sys::relite_model_destroy,
            )
        }?)
    }

    pub(crate) fn to_raw(&self) -> Result<Handle<sys::relite_options>> {
        let threads = self.threads.try_into().unwrap_or(i32::MAX);
        let reduced = match self.precision {
            Precision::F32 => 0,
            Precision::Tf32 => sys::RELITE_ALGORITHM_TF32_ARITHMETIC,
            Precision::F16 => {
                sys::RELITE_ALGORITHM_TF32_ARITHMETIC | sys::RELITE_ALGORITHM_F16_ARITHMETIC
            }
        };
        let cache = self.tuning_cache.as_ref().map(c_string).transpose()?;
        let cache = cache.as_ref().map_or(ptr::null(), |path| path.as_ptr());
        let compressed = self.compressed_weights.into();
        // SAFETY: the handle is this call's alone, and the path is copied.
        unsafe {
            let handle = Handle::new(
                |raw| sys::relite_options_create(raw),
                sys::relite_options_destroy,
            )?;
            let raw = handle.raw();
            check(sys::relite_options_set_device(raw, self.device.to_raw()))?;
            check(sys::relite_options_set_threads(raw, threads))?;
            check(sys::relite_options_allow_reduced_precision(raw, reduced))?;
            check(sys::relite_options_set_reference(
                raw,
                self.reference.into(),
            ))?;
            check(sys::relite_options_set_tuning(raw, self.tune.into(), cache))?;
            check(sys::relite_options_set_loop_limit(raw, self.loop_limit))?;
            check(sys::relite_options_set_compressed_weights(raw, compressed))?;
            Ok(handle)
        }
    }
}
