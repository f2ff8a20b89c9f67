use crate::error::{Result, check};
use crate::handle::{Handle, c_string};
use crate::port::Port;
use crate::run::{self, CancelCallback, Loan};
use crate::sys;
use crate::tensor::{Outputs, Tensor};
use crate::view::{TensorView, TensorViewMut};
use std::sync::{Arc, Weak};
use std::{fmt, ptr};

/// One caller's working memory, plans and state for a [`Model`](crate::Model), from
/// [`Model::context`](crate::Model::context).
///
/// It can move to another thread, but runs on one at a time:
///
/// ```compile_fail,E0499
/// fn twice(context: &mut relite::Context) {
///     std::thread::scope(|scope| {
///         scope.spawn(|| context.run(&[]));
///         scope.spawn(|| context.run(&[]));
///     });
/// }
/// ```
pub struct Context {
    /// A [`Canceller`] shares it, to cancel only. All other calls need `&mut self`.
    handle: Arc<Handle<sys::relite_context>>,
    pub(crate) model: Arc<Handle<sys::relite_model>>,
    /// The names of what runs compute, in the order of the library's indices.
    pub(crate) outputs: Vec<String>,
    should_cancel: Option<CancelCallback>,
}

impl Context {
    pub(crate) fn new(
        handle: Handle<sys::relite_context>,
        model: Arc<Handle<sys::relite_model>>,
        outputs: &[Port],
    ) -> Self {
        Self {
            handle: Arc::new(handle),
            model,
            outputs: outputs.iter().map(|port| port.name.clone()).collect(),
            should_cancel: None,
        }
    }

    /// Makes runs compute only these of the model's outputs and named intermediate values. Inputs
    /// that they do not need can then be left out.
    pub fn select_outputs(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let names: Vec<_> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let strings = names.iter().map(c_string).collect::<Result<Vec<_>>>()?;
        let list: Vec<_> = strings.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the names outlive the call, which copies them.
        check(unsafe {
            sys::relite_context_select_outputs(self.raw(), list.as_ptr(), list.len())
        })?;
        self.outputs = names;
        Ok(())
    }

    /// The types that the outputs have with these inputs, without a run. Extents that control flow
    /// or computed data decide are free.
    pub fn output_types(&mut self, inputs: &[(&str, TensorView)]) -> Result<Vec<Port>> {
        let _loan = Loan::new(self, inputs, &mut [])?;
        let port = |(index, name): (usize, &String)| {
            let mut raw = ptr::null();
            // SAFETY: the inputs are on loan, and the type is copied before the next call.
            unsafe {
                check(sys::relite_context_output_type(self.raw(), index, &mut raw))?;
                Port::from_raw(name.clone(), &*raw)
            }
        };
        self.outputs.iter().enumerate().map(port).collect()
    }

    /// Computes the outputs from the named inputs.
    pub fn run(&mut self, inputs: &[(&str, TensorView)]) -> Result<Outputs> {
        self.run_into(inputs, &mut [])
    }

    /// Writes the outputs that `into` names into the caller's memory, and returns the others.
    ///
    /// Each view must have its output's type and shape. After an error its elements are unspecified.
    pub fn run_into(
        &mut self,
        inputs: &[(&str, TensorView)],
        into: &mut [(&str, TensorViewMut)],
    ) -> Result<Outputs> {
        let (raw, mut should_cancel) = (self.raw(), self.should_cancel.take());
        let mut run = || {
            let loan = Loan::new(self, inputs, into)?;
            // SAFETY: the context is this call's alone, and its tensors are on loan.
            unsafe { run::run(raw, should_cancel.as_mut()) }?;
            let unbound = (0..self.outputs.len()).filter(|&index| !loan.binds(index));
            unbound
                .map(|index| self.take_output(index))
                .collect::<Result<_>>()
        };
        let outputs = run();
        self.should_cancel = should_cancel;
        outputs.map(Outputs)
    }

    /// A handle with which other threads can end this context's runs.
    pub fn canceller(&self) -> Canceller {
        Canceller(Arc::downgrade(&self.handle))
    }

    /// Makes each run ask `should_cancel`, on its own thread and at most ten times a second, and end
    /// with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) once that is true. A shorter run
    /// never asks. A panic in it ends the run, removes it, and continues in the run's caller.
    ///
    /// The context keeps it, so it cannot borrow locals:
    ///
    /// ```compile_fail,E0373
    /// fn watch(context: &mut relite::Context, stop: bool) {
    ///     context.set_cancel_callback(|| stop);
    /// }
    /// ```
    pub fn set_cancel_callback(&mut self, should_cancel: impl FnMut() -> bool + Send + 'static) {
        self.should_cancel = Some(Box::new(should_cancel));
    }

    /// Frees the working memory and plans. The next run plans again.
    pub fn trim(&mut self) -> Result<()> {
        // SAFETY: the context is this call's alone.
        check(unsafe { sys::relite_context_trim(self.raw()) })
    }

    fn take_output(&self, index: usize) -> Result<(String, Tensor)> {
        // SAFETY: only `run_into` calls this, and outputs are in host memory by default.
        let tensor = unsafe {
            Tensor::adopt(Handle::new(
                |tensor| sys::relite_context_take_output(self.raw(), index, tensor),
                sys::relite_tensor_destroy,
            )?)
        }?;
        Ok((self.outputs[index].clone(), tensor))
    }

    pub(crate) fn raw(&self) -> *mut sys::relite_context {
        self.handle.raw()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Context")
            .field("outputs", &self.outputs)
            .finish_non_exhaustive()
    }
}

/// Ends a [`Context`]'s runs from another thread. It does not keep the context's memory.
#[derive(Clone, Debug)]
pub struct Canceller(Weak<Handle<sys::relite_context>>);

impl Canceller {
    /// Makes the run in progress end with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    /// If there is none, nothing happens: a later run is not affected.
    pub fn cancel(&self) {
        if let Some(handle) = self.0.upgrade() {
            // SAFETY: the context is alive, and any thread may cancel it.
            unsafe { sys::relite_context_cancel(handle.raw()) }
        }
    }
}
