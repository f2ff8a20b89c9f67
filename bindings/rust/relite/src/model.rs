use crate::context::Context;
use crate::error::{Result, check};
use crate::handle::{Handle, copy_text};
use crate::options::Options;
use crate::port::Port;
use crate::sys;
use crate::tensor::Outputs;
use crate::view::TensorView;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, mem, ptr};

/// A graph and its weights. It is `Send` and `Sync`, and any number of threads can run it at once.
pub struct Model {
    handle: Arc<Handle<sys::relite_model>>,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// One for each run that was ever in progress at the same time.
    idle: Mutex<Vec<Context>>,
}

impl Model {
    /// Loads a `.mge` or ONNX file with the default [`Options`]. The contents tell the format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().load(path)
    }

    /// Loads the contents of a model file, and keeps no hold on them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Options::new().load_bytes(bytes)
    }

    pub(crate) fn new(handle: Handle<sys::relite_model>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the model is alive, and so are the names and types that it reports.
        let (inputs, outputs) = unsafe {
            let ports = |count, get: unsafe extern "C" fn(_, _, _, _) -> _| {
                let port = |index| {
                    let (mut name, mut tensor) = (ptr::null(), ptr::null());
                    check(get(raw.cast_const(), index, &raw mut name, &raw mut tensor))?;
                    Port::from_raw(copy_text(name), &*tensor)
                };
                (0..count).map(port).collect::<Result<_>>()
            };
            (
                ports(sys::relite_model_input_count(raw), sys::relite_model_input)?,
                ports(
                    sys::relite_model_output_count(raw),
                    sys::relite_model_output,
                )?,
            )
        };
        Ok(Self {
            handle: Arc::new(handle),
            inputs,
            outputs,
            idle: Mutex::default(),
        })
    }

    /// What the model takes. A MegEngine model reports the shapes that it was dumped with, and
    /// accepts any others that its operators allow.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// What the model gives.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// Computes all outputs from the named inputs. The first run at a shape plans it, and takes
    /// longer.
    pub fn run(&self, inputs: &[(&str, TensorView)]) -> Result<Outputs> {
        let idle = self.idle().pop();
        let mut context = idle.map_or_else(|| self.context(), Ok)?;
        let outputs = context.run(inputs);
        self.idle().push(context);
        outputs
    }

    /// A context with the model's options. It shares the weights, and may outlive the model.
    pub fn context(&self) -> Result<Context> {
        self.new_context(None)
    }

    /// A context with options of its own, such as another thread count.
    pub fn context_with(&self, options: &Options) -> Result<Context> {
        self.new_context(Some(options.to_raw()?))
    }

    /// Frees the memory and plans that [`run`](Self::run) has left behind. The weights stay.
    pub fn trim(&self) -> Result<()> {
        let idle = mem::take(&mut *self.idle());
        idle.into_iter().try_for_each(|mut context| context.trim())
    }

    fn new_context(&self, options: Option<Handle<sys::relite_options>>) -> Result<Context> {
        let options = options.as_ref().map_or(ptr::null_mut(), Handle::raw);
        // SAFETY: a model serves any number of threads, and the options are copied.
        let handle = unsafe {
            Handle::new(
                |context| sys::relite_context_create(self.handle.raw(), options, context),
                sys::relite_context_destroy,
            )
        }?;
        Ok(Context::new(handle, self.handle.clone(), &self.outputs))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Context>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |ports: &[Port]| {
            ports
                .iter()
                .map(Port::to_string)
                .collect::<Vec<_>>()
                .join(", ")
        };
        write!(
            f,
            "Model({}) -> ({})",
            show(&self.inputs),
            show(&self.outputs)
        )
    }
}
