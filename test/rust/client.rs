//! Calls the MegEngine Lite API the way the `megenginelite-rs` crate does: by names looked up at
//! run time, with the 104-byte `LiteConfig` by value, and with an awaited callback.
//!
//! Usage: client LIBRARY MODEL INPUT OUTPUT
//!
//! Prints the output for a batch of two, from a synchronous run and then from asynchronous ones.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;
use std::{env, mem, ptr, slice, thread};

type Handle = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
struct Config {
    has_compression: c_int,
    device_id: c_int,
    device_type: c_int,
    backend: c_int,
    bare_model_cryption_name: *const c_char,
    options: [c_int; 20],
}
const _: () = assert!(size_of::<Config>() == 104);

#[repr(C)]
#[derive(Default)]
struct Layout {
    shape: [usize; 7],
    ndim: usize,
    data_type: c_int,
}

#[repr(C)]
struct Io {
    name: *const c_char,
    is_host: c_int,
    io_type: c_int,
    layout: Layout,
}

#[repr(C)]
struct NetworkIo {
    inputs: *const Io,
    outputs: *const Io,
    input_size: usize,
    output_size: usize,
}

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
}

/// Declares `Api`, with a field for each function.
macro_rules! api {
    ($($name:ident: fn($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Api {
            unsafe fn open(path: &CStr) -> Self {
                const RTLD_LAZY: c_int = 1;
                let library = unsafe { dlopen(path.as_ptr(), RTLD_LAZY) };
                assert!(!library.is_null(), "cannot open {path:?}");
                Self {
                    $($name: unsafe {
                        let name = concat!(stringify!($name), "\0");
                        let symbol = dlsym(library, name.as_ptr().cast());
                        assert!(!symbol.is_null(), "{} is missing", stringify!($name));
                        mem::transmute::<Handle, unsafe extern "C" fn($($parameter),*) -> $result>(
                            symbol,
                        )
                    },)*
                }
            }
        }
    };
}

api! {
    default_config: fn() -> *const Config;
    LITE_get_version: fn(&mut c_int, &mut c_int, &mut c_int) -> c_int;
    LITE_get_last_error: fn() -> *const c_char;
    LITE_make_network: fn(&mut Handle, Config, NetworkIo) -> c_int;
    LITE_destroy_network: fn(Handle) -> c_int;
    LITE_load_model_from_path: fn(Handle, *const c_char) -> c_int;
    LITE_get_io_tensor: fn(Handle, *const c_char, c_int, &mut Handle) -> c_int;
    LITE_get_tensor_layout: fn(Handle, &mut Layout) -> c_int;
    LITE_get_tensor_memory: fn(Handle, &mut *mut f32) -> c_int;
    LITE_destroy_tensor: fn(Handle) -> c_int;
    LITE_forward: fn(Handle) -> c_int;
    LITE_wait: fn(Handle) -> c_int;
    LITE_set_async_callback_with_userdata:
        fn(Handle, unsafe extern "C" fn(Handle) -> c_int, Handle) -> c_int;
}

impl Api {
    fn check(&self, status: c_int) {
        assert!(status == 0, "{:?}", unsafe {
            CStr::from_ptr((self.LITE_get_last_error)())
        });
    }

    /// An empty slice has a non-null address that must not be read.
    unsafe fn load(&self, model: &CStr, inputs: &[Io]) -> Handle {
        let outputs: Vec<Io> = Vec::new();
        let io = NetworkIo {
            inputs: inputs.as_ptr(),
            outputs: outputs.as_ptr(),
            input_size: inputs.len(),
            output_size: outputs.len(),
        };
        let mut network = ptr::null_mut();
        unsafe {
            self.check((self.LITE_make_network)(
                &mut network,
                *(self.default_config)(),
                io,
            ));
            self.check((self.LITE_load_model_from_path)(network, model.as_ptr()));
        }
        network
    }

    /// Destroys the handle as the crate does, although the network owns it.
    unsafe fn tensor<'network>(
        &self,
        network: Handle,
        name: &CStr,
    ) -> (Layout, &'network mut [f32]) {
        let (mut tensor, mut layout, mut data) =
            (ptr::null_mut(), Layout::default(), ptr::null_mut());
        unsafe {
            self.check((self.LITE_get_io_tensor)(
                network,
                name.as_ptr(),
                0,
                &mut tensor,
            ));
            self.check((self.LITE_get_tensor_layout)(tensor, &mut layout));
            self.check((self.LITE_get_tensor_memory)(tensor, &mut data));
            self.check((self.LITE_destroy_tensor)(tensor));
            let count = layout.shape[..layout.ndim].iter().product();
            (layout, slice::from_raw_parts_mut(data, count))
        }
    }
}

unsafe extern "C" fn send_thread_id(sender: Handle) -> c_int {
    let sender = unsafe { &*sender.cast::<Sender<thread::ThreadId>>() };
    c_int::from(sender.send(thread::current().id()).is_err())
}

fn fill(values: &mut [f32], period: usize) {
    for (index, value) in values.iter_mut().enumerate() {
        *value = (index % period) as f32 / period as f32;
    }
}

fn main() {
    let arguments: Vec<CString> = env::args()
        .map(|text| CString::new(text).unwrap())
        .collect();
    let [_, library, model, input, output] = &arguments[..] else {
        panic!("usage: client LIBRARY MODEL INPUT OUTPUT");
    };
    unsafe {
        let api = Api::open(library);
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        api.check((api.LITE_get_version)(&mut major, &mut minor, &mut patch));
        println!("[{major}, {minor}, {patch}]");

        let unconfigured = api.load(model, &[]);
        let (mut layout, _) = api.tensor(unconfigured, input);
        api.check((api.LITE_destroy_network)(unconfigured));

        // The list follows the configuration on the stack, so it is lost if their sizes differ.
        layout.shape[0] = 2;
        let network = api.load(
            model,
            &[Io {
                name: input.as_ptr(),
                is_host: 1,
                io_type: 0,
                layout,
            }],
        );
        fill(api.tensor(network, input).1, 3);
        api.check((api.LITE_forward)(network));
        api.check((api.LITE_wait)(network));
        println!("{:?}", api.tensor(network, output).1);

        let (mut sender, receiver) = channel::<thread::ThreadId>();
        let user = (&raw mut sender).cast();
        for period in [5, 7] {
            fill(api.tensor(network, input).1, period);
            api.check((api.LITE_set_async_callback_with_userdata)(
                network,
                send_thread_id,
                user,
            ));
            api.check((api.LITE_forward)(network));
            let caller = receiver.recv_timeout(Duration::from_secs(60));
            assert_ne!(caller.expect("no callback came"), thread::current().id());
            println!("{:?}", api.tensor(network, output).1);
        }
        api.check((api.LITE_destroy_network)(network));
        assert!(receiver.try_recv().is_err(), "a callback came twice");
    }
}
