//! Generated from `relite.h` by `./dev format`. Do not edit.

use crate::dlpack::*;
use core::ffi::{c_char, c_void};

pub const RELITE_VERSION_MAJOR: i32 = 0;
pub const RELITE_VERSION_MINOR: i32 = 1;
pub const RELITE_VERSION_PATCH: i32 = 0;

pub type relite_status = i32;
pub const RELITE_OK: relite_status = 0;
pub const RELITE_INVALID_ARGUMENT: relite_status = 1;
pub const RELITE_INVALID_MODEL: relite_status = 2;
pub const RELITE_UNSUPPORTED: relite_status = 3;
pub const RELITE_IO_ERROR: relite_status = 4;
pub const RELITE_OUT_OF_MEMORY: relite_status = 5;
pub const RELITE_DEVICE_ERROR: relite_status = 6;
pub const RELITE_CANCELLED: relite_status = 7;
pub const RELITE_CALLBACK_FAILED: relite_status = 8;
pub const RELITE_INTERNAL_ERROR: relite_status = 9;

pub type relite_log_level = i32;
pub const RELITE_LOG_DEBUG: relite_log_level = 0;
pub const RELITE_LOG_INFO: relite_log_level = 1;
pub const RELITE_LOG_WARNING: relite_log_level = 2;
pub const RELITE_LOG_ERROR: relite_log_level = 3;
pub const RELITE_LOG_OFF: relite_log_level = 4;

#[repr(C)]
pub struct relite_attributes {
    _opaque: [*mut c_void; 0],
}

pub type relite_attribute_kind = i32;
pub const RELITE_ATTRIBUTE_INTS: relite_attribute_kind = 0;
pub const RELITE_ATTRIBUTE_FLOATS: relite_attribute_kind = 1;
pub const RELITE_ATTRIBUTE_STRING: relite_attribute_kind = 2;

#[repr(C)]
pub struct relite_options {
    _opaque: [*mut c_void; 0],
}

pub type relite_algorithm_attributes = u32;
pub const RELITE_ALGORITHM_REPRODUCIBLE: relite_algorithm_attributes = 1;
pub const RELITE_ALGORITHM_NAIVE: relite_algorithm_attributes = 2;
pub const RELITE_ALGORITHM_AMPLIFIES_ROUNDING: relite_algorithm_attributes = 4;
pub const RELITE_ALGORITHM_TF32_ARITHMETIC: relite_algorithm_attributes = 8;
pub const RELITE_ALGORITHM_F16_ARITHMETIC: relite_algorithm_attributes = 16;

#[repr(C)]
pub struct relite_tuning {
    _opaque: [*mut c_void; 0],
}

pub type relite_allocate_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        device: DLDevice,
        bytes: usize,
        alignment: usize,
    ) -> *mut c_void,
>;

pub type relite_free_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, device: DLDevice, memory: *mut c_void)>;

pub type relite_affinity_fn = Option<unsafe extern "C" fn(user: *mut c_void, thread_index: i32)>;

#[repr(C)]
pub struct relite_call {
    _opaque: [*mut c_void; 0],
}

pub type relite_custom_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, call: *mut relite_call) -> relite_status>;

#[repr(C)]
pub struct relite_model {
    _opaque: [*mut c_void; 0],
}

#[repr(C)]
pub struct relite_test_cases {
    _opaque: [*mut c_void; 0],
}

#[repr(C)]
pub struct relite_context {
    _opaque: [*mut c_void; 0],
}

pub type relite_cancel_fn = Option<unsafe extern "C" fn(user: *mut c_void) -> i32>;

#[repr(C)]
pub struct relite_step {
    _opaque: [*mut c_void; 0],
}

pub type relite_observer_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, step: *const relite_step) -> relite_status>;

#[repr(C)]
pub struct relite_op {
    _opaque: [*mut c_void; 0],
}

unsafe extern "C" {
    pub fn relite_version(major: *mut i32, minor: *mut i32, patch: *mut i32);
    pub fn relite_last_error() -> *const c_char;
    pub fn relite_isa(name: *mut *const c_char) -> relite_status;
    pub fn relite_machine_isa(index: usize) -> *const c_char;
    pub fn relite_default_threads() -> i32;
    pub fn relite_device_count(device_type: i32, count: *mut i32) -> relite_status;
    pub fn relite_device_description(device: DLDevice, text: *mut *mut c_char) -> relite_status;
    pub fn relite_set_log_level(level: relite_log_level) -> relite_status;
    pub fn relite_set_memory_limit(bytes: usize) -> relite_status;
    pub fn relite_memory_usage(in_use: *mut usize, limit: *mut usize) -> relite_status;
    pub fn relite_tensor_create(
        device: DLDevice,
        dtype: DLDataType,
        ndim: i32,
        shape: *const i64,
        tensor: *mut *mut DLManagedTensorVersioned,
    ) -> relite_status;
    pub fn relite_tensor_destroy(tensor: *mut DLManagedTensorVersioned);
    pub fn relite_tensor_copy(
        destination: *const DLTensor,
        source: *const DLTensor,
    ) -> relite_status;
    pub fn relite_attributes_create(attributes: *mut *mut relite_attributes) -> relite_status;
    pub fn relite_attributes_destroy(attributes: *mut relite_attributes);
    pub fn relite_attributes_set_ints(
        attributes: *mut relite_attributes,
        name: *const c_char,
        values: *const i64,
        count: usize,
    ) -> relite_status;
    pub fn relite_attributes_set_floats(
        attributes: *mut relite_attributes,
        name: *const c_char,
        values: *const f64,
        count: usize,
    ) -> relite_status;
    pub fn relite_attributes_set_string(
        attributes: *mut relite_attributes,
        name: *const c_char,
        value: *const c_char,
    ) -> relite_status;
    pub fn relite_attributes_count(attributes: *const relite_attributes) -> usize;
    pub fn relite_attributes_name(
        attributes: *const relite_attributes,
        index: usize,
        name: *mut *const c_char,
        kind: *mut relite_attribute_kind,
    ) -> relite_status;
    pub fn relite_attributes_get_ints(
        attributes: *const relite_attributes,
        name: *const c_char,
        values: *mut *const i64,
        count: *mut usize,
    ) -> relite_status;
    pub fn relite_attributes_get_floats(
        attributes: *const relite_attributes,
        name: *const c_char,
        values: *mut *const f64,
        count: *mut usize,
    ) -> relite_status;
    pub fn relite_attributes_get_string(
        attributes: *const relite_attributes,
        name: *const c_char,
        value: *mut *const c_char,
    ) -> relite_status;
    pub fn relite_options_create(options: *mut *mut relite_options) -> relite_status;
    pub fn relite_options_destroy(options: *mut relite_options);
    pub fn relite_options_set_device(
        options: *mut relite_options,
        device: DLDevice,
    ) -> relite_status;
    pub fn relite_options_set_threads(options: *mut relite_options, threads: i32) -> relite_status;
    pub fn relite_options_set_reference(
        options: *mut relite_options,
        enabled: i32,
    ) -> relite_status;
    pub fn relite_options_set_compressed_weights(
        options: *mut relite_options,
        enabled: i32,
    ) -> relite_status;
    pub fn relite_options_record_sources(
        options: *mut relite_options,
        enabled: i32,
    ) -> relite_status;
    pub fn relite_options_set_algorithm_attributes(
        options: *mut relite_options,
        required: relite_algorithm_attributes,
        forbidden: relite_algorithm_attributes,
    ) -> relite_status;
    pub fn relite_options_allow_reduced_precision(
        options: *mut relite_options,
        allowed: relite_algorithm_attributes,
    ) -> relite_status;
    pub fn relite_options_set_tuning(
        options: *mut relite_options,
        measure: i32,
        cache_path: *const c_char,
    ) -> relite_status;
    pub fn relite_tuning_create(tuning: *mut *mut relite_tuning) -> relite_status;
    pub fn relite_tuning_destroy(tuning: *mut relite_tuning);
    pub fn relite_tuning_read(tuning: *mut relite_tuning, path: *const c_char) -> relite_status;
    pub fn relite_tuning_text(
        tuning: *const relite_tuning,
        text: *mut *mut c_char,
    ) -> relite_status;
    pub fn relite_options_share_tuning(
        options: *mut relite_options,
        tuning: *const relite_tuning,
    ) -> relite_status;
    pub fn relite_options_set_workspace_limit(
        options: *mut relite_options,
        bytes: usize,
    ) -> relite_status;
    pub fn relite_options_set_loop_limit(options: *mut relite_options, trips: u64)
    -> relite_status;
    pub fn relite_options_set_allocator(
        options: *mut relite_options,
        allocate: relite_allocate_fn,
        free: relite_free_fn,
        user: *mut c_void,
    ) -> relite_status;
    pub fn relite_options_set_affinity(
        options: *mut relite_options,
        callback: relite_affinity_fn,
        user: *mut c_void,
    ) -> relite_status;
    pub fn relite_options_add_custom_op(
        options: *mut relite_options,
        domain: *const c_char,
        name: *const c_char,
        infer: relite_custom_fn,
        run: relite_custom_fn,
        user: *mut c_void,
    ) -> relite_status;
    pub fn relite_call_attributes(call: *const relite_call) -> *const relite_attributes;
    pub fn relite_call_input_count(call: *const relite_call) -> usize;
    pub fn relite_call_output_count(call: *const relite_call) -> usize;
    pub fn relite_call_input(call: *const relite_call, index: usize) -> *const DLTensor;
    pub fn relite_call_output(call: *const relite_call, index: usize) -> *const DLTensor;
    pub fn relite_call_set_output_type(
        call: *mut relite_call,
        index: usize,
        dtype: DLDataType,
        ndim: i32,
        shape: *const i64,
    ) -> relite_status;
    pub fn relite_call_fail(call: *mut relite_call, message: *const c_char) -> relite_status;
    pub fn relite_model_load_file(
        path: *const c_char,
        options: *const relite_options,
        model: *mut *mut relite_model,
    ) -> relite_status;
    pub fn relite_model_load_memory(
        bytes: *const c_void,
        size: usize,
        options: *const relite_options,
        model: *mut *mut relite_model,
    ) -> relite_status;
    pub fn relite_model_destroy(model: *mut relite_model);
    pub fn relite_model_input_count(model: *const relite_model) -> usize;
    pub fn relite_model_output_count(model: *const relite_model) -> usize;
    pub fn relite_model_input(
        model: *const relite_model,
        index: usize,
        name: *mut *const c_char,
        r#type: *mut *const DLTensor,
    ) -> relite_status;
    pub fn relite_model_output(
        model: *const relite_model,
        index: usize,
        name: *mut *const c_char,
        r#type: *mut *const DLTensor,
    ) -> relite_status;
    pub fn relite_model_find_input(
        model: *const relite_model,
        name: *const c_char,
        index: *mut usize,
    ) -> relite_status;
    pub fn relite_model_source_count(model: *const relite_model) -> usize;
    pub fn relite_model_source(
        model: *const relite_model,
        index: usize,
        location: *mut *const c_char,
        offset: *mut i64,
        size: *mut i64,
        checksum: *mut u64,
    ) -> relite_status;
    pub fn relite_checksum(bytes: *const c_void, size: usize, checksum: *mut u64) -> relite_status;
    pub fn relite_inspect_file(
        path: *const c_char,
        options: *const relite_options,
        json: *mut *mut c_char,
    ) -> relite_status;
    pub fn relite_inspect_memory(
        bytes: *const c_void,
        size: usize,
        options: *const relite_options,
        json: *mut *mut c_char,
    ) -> relite_status;
    pub fn relite_string_destroy(text: *mut c_char);
    pub fn relite_test_cases_read(
        bytes: *const c_void,
        size: usize,
        cases: *mut *mut relite_test_cases,
    ) -> relite_status;
    pub fn relite_test_cases_destroy(cases: *mut relite_test_cases);
    pub fn relite_test_cases_count(cases: *const relite_test_cases) -> usize;
    pub fn relite_test_cases_input(
        cases: *const relite_test_cases,
        index: usize,
        name: *const c_char,
        tensor: *mut *const DLTensor,
    ) -> relite_status;
    pub fn relite_test_cases_expected(
        cases: *const relite_test_cases,
        index: usize,
        name: *const c_char,
        tensor: *mut *const DLTensor,
        max_error: *mut f64,
    ) -> relite_status;
    pub fn relite_context_create(
        model: *const relite_model,
        options: *const relite_options,
        context: *mut *mut relite_context,
    ) -> relite_status;
    pub fn relite_context_destroy(context: *mut relite_context);
    pub fn relite_context_set_stream(
        context: *mut relite_context,
        stream: *mut c_void,
    ) -> relite_status;
    pub fn relite_context_synchronize(context: *mut relite_context) -> relite_status;
    pub fn relite_context_share_arena(
        context: *mut relite_context,
        owner: *const relite_context,
    ) -> relite_status;
    pub fn relite_context_select_outputs(
        context: *mut relite_context,
        names: *const *const c_char,
        count: usize,
    ) -> relite_status;
    pub fn relite_context_output_count(context: *const relite_context) -> usize;
    pub fn relite_context_set_input(
        context: *mut relite_context,
        index: usize,
        tensor: *const DLTensor,
    ) -> relite_status;
    pub fn relite_context_output_type(
        context: *mut relite_context,
        index: usize,
        r#type: *mut *const DLTensor,
    ) -> relite_status;
    pub fn relite_context_bind_output(
        context: *mut relite_context,
        index: usize,
        tensor: *const DLTensor,
    ) -> relite_status;
    pub fn relite_context_keep_outputs_on_device(
        context: *mut relite_context,
        enabled: i32,
    ) -> relite_status;
    pub fn relite_context_cpu_node_count(
        context: *mut relite_context,
        count: *mut usize,
    ) -> relite_status;
    pub fn relite_context_cpu_node(
        context: *mut relite_context,
        index: usize,
        name: *mut *const c_char,
        op: *mut *const c_char,
        reason: *mut *const c_char,
    ) -> relite_status;
    pub fn relite_context_plan(context: *mut relite_context) -> relite_status;
    pub fn relite_context_run(context: *mut relite_context) -> relite_status;
    pub fn relite_context_trim(context: *mut relite_context) -> relite_status;
    pub fn relite_context_output(
        context: *mut relite_context,
        index: usize,
        tensor: *mut *const DLTensor,
    ) -> relite_status;
    pub fn relite_context_take_output(
        context: *mut relite_context,
        index: usize,
        tensor: *mut *mut DLManagedTensorVersioned,
    ) -> relite_status;
    pub fn relite_context_cancel(context: *mut relite_context);
    pub fn relite_context_set_cancel_callback(
        context: *mut relite_context,
        should_cancel: relite_cancel_fn,
        user: *mut c_void,
    ) -> relite_status;
    pub fn relite_context_set_observer(
        context: *mut relite_context,
        observer: relite_observer_fn,
        user: *mut c_void,
    ) -> relite_status;
    pub fn relite_step_name(step: *const relite_step) -> *const c_char;
    pub fn relite_step_operator(step: *const relite_step) -> *const c_char;
    pub fn relite_step_algorithm(step: *const relite_step) -> *const c_char;
    pub fn relite_step_attributes(step: *const relite_step) -> relite_algorithm_attributes;
    pub fn relite_step_seconds(step: *const relite_step) -> f64;
    pub fn relite_step_flops(step: *const relite_step) -> f64;
    pub fn relite_step_output_count(step: *const relite_step) -> usize;
    pub fn relite_step_output(step: *const relite_step, index: usize) -> *const DLTensor;
    pub fn relite_step_output_name(step: *const relite_step, index: usize) -> *const c_char;
    pub fn relite_step_output_id(step: *const relite_step, index: usize) -> i64;
    pub fn relite_step_input_count(step: *const relite_step) -> usize;
    pub fn relite_step_input_id(step: *const relite_step, index: usize) -> i64;
    pub fn relite_op_name(index: usize) -> *const c_char;
    pub fn relite_op_create(
        name: *const c_char,
        attributes: *const relite_attributes,
        options: *const relite_options,
        op: *mut *mut relite_op,
    ) -> relite_status;
    pub fn relite_op_destroy(op: *mut relite_op);
    pub fn relite_op_set_inputs(
        op: *mut relite_op,
        inputs: *const *const DLTensor,
        count: usize,
    ) -> relite_status;
    pub fn relite_op_output_count(op: *const relite_op) -> usize;
    pub fn relite_op_output_type(
        op: *const relite_op,
        index: usize,
        r#type: *mut *const DLTensor,
    ) -> relite_status;
    pub fn relite_op_algorithm_count(op: *const relite_op) -> usize;
    pub fn relite_op_algorithm(
        op: *const relite_op,
        index: usize,
        name: *mut *const c_char,
        attributes: *mut relite_algorithm_attributes,
        workspace_bytes: *mut usize,
        declined: *mut *const c_char,
    ) -> relite_status;
    pub fn relite_op_force_algorithm(op: *mut relite_op, name: *const c_char) -> relite_status;
    pub fn relite_op_run(
        op: *mut relite_op,
        outputs: *const *const DLTensor,
        count: usize,
    ) -> relite_status;
}
