//! Lends the caller's memory and callback to the library, for the length of one call.
//!
//! The C API keeps pointers until they are replaced. Here guards take them back on every way out,
//! and no guard reaches the user, who could leak it.

use crate::context::Context;
use crate::error::{Error, Result, check};
use crate::handle::c_string;
use crate::port;
use crate::sys;
use crate::view::{TensorView, TensorViewMut};
use std::any::Any;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

/// While it lives, the context has the inputs and bound outputs. The caller must have the context
/// to itself.
pub(crate) struct Loan<'call, 'name, 'data> {
    context: &'call Context,
    into: &'call mut [(&'name str, TensorViewMut<'data>)],
    bound: Vec<usize>,
}

impl<'call, 'name, 'data> Loan<'call, 'name, 'data> {
    pub(crate) fn new(
        context: &'call Context,
        inputs: &'call [(&str, TensorView)],
        into: &'call mut [(&'name str, TensorViewMut<'data>)],
    ) -> Result<Self> {
        require_distinct("input", inputs)?;
        require_distinct("output", into)?;
        let mut loan = Self {
            context,
            into,
            bound: Vec::new(),
        };
        for (name, view) in inputs {
            let (name, mut index) = (c_string(name)?, 0);
            // SAFETY: a model serves any number of threads.
            check(unsafe {
                sys::relite_model_find_input(context.model.raw(), name.as_ptr(), &mut index)
            })?;
            // SAFETY: the library only reads the data, which is borrowed until the loan ends.
            check(unsafe {
                sys::relite_context_set_input(context.raw(), index, &view.describe())
            })?;
        }
        for (name, view) in loan.into.iter_mut() {
            let index = port::find_output(name, context.outputs.iter())?;
            loan.bound.push(index);
            // SAFETY: the data is borrowed mutably until the loan ends.
            check(unsafe {
                sys::relite_context_bind_output(context.raw(), index, &view.describe())
            })?;
        }
        Ok(loan)
    }

    pub(crate) fn binds(&self, output: usize) -> bool {
        self.bound.contains(&output)
    }
}

impl Drop for Loan<'_, '_, '_> {
    fn drop(&mut self) {
        let raw = self.context.raw();
        // SAFETY: the indices are in range, so these cannot fail. On the context's own stream, a
        // run has finished when it returns.
        unsafe {
            for index in 0..sys::relite_model_input_count(self.context.model.raw()) {
                sys::relite_context_set_input(raw, index, ptr::null());
            }
            for &index in &self.bound {
                sys::relite_context_bind_output(raw, index, ptr::null());
            }
        }
        self.into.iter_mut().for_each(|(_, view)| view.normalize());
    }
}

fn require_distinct<T>(kind: &str, named: &[(&str, T)]) -> Result<()> {
    for (index, (name, _)) in named.iter().enumerate() {
        if named[..index].iter().any(|(earlier, _)| earlier == name) {
            return Err(Error::invalid(format!("{kind} {name:?} is given twice")));
        }
    }
    Ok(())
}

pub(crate) type CancelCallback = Box<dyn FnMut() -> bool + Send>;

struct Watch<'a> {
    should_cancel: &'a mut CancelCallback,
    /// A panic cannot unwind through the library, so it waits here until the run has ended.
    panic: Option<Box<dyn Any + Send>>,
}

unsafe extern "C" fn ask(user: *mut c_void) -> i32 {
    // SAFETY: `run` passed its `Watch`, and is waiting on this thread.
    let watch = unsafe { &mut *user.cast::<Watch>() };
    if watch.panic.is_none() {
        match panic::catch_unwind(AssertUnwindSafe(&mut *watch.should_cancel)) {
            Ok(cancel) => return cancel.into(),
            Err(panic) => watch.panic = Some(panic),
        }
    }
    1
}

/// # Safety
/// The caller must have the context to itself, and a [`Loan`] on it.
pub(crate) unsafe fn run(
    context: *mut sys::relite_context,
    should_cancel: Option<&mut CancelCallback>,
) -> Result<()> {
    let Some(should_cancel) = should_cancel else {
        // SAFETY: by the caller.
        return check(unsafe { sys::relite_context_run(context) });
    };
    let mut watch = Watch {
        should_cancel,
        panic: None,
    };
    // SAFETY: by the caller, and the callback is removed before `watch` ends.
    let result = unsafe {
        let user = (&raw mut watch).cast();
        check(sys::relite_context_set_cancel_callback(
            context,
            Some(ask),
            user,
        ))?;
        let result = check(sys::relite_context_run(context));
        sys::relite_context_set_cancel_callback(context, None, ptr::null_mut());
        result
    };
    match watch.panic {
        Some(panic) => panic::resume_unwind(panic),
        None => result,
    }
}
