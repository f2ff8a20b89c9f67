//! The `relite` crate, on the models that test_crates.py writes into `$RELITE_TEST_MODELS`.

use relite::ErrorKind::{self, Cancelled, InvalidArgument, InvalidModel, Io, Unsupported};
use relite::{Bf16, Canceller, Context, DType, Device, Element, F16, Model, Options, Outputs};
use relite::{Precision, Result, Tensor, TensorView, TensorViewMut};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, thread};

fn path(name: &str) -> PathBuf {
    let folder = env::var_os("RELITE_TEST_MODELS").expect("./dev test runs these tests");
    PathBuf::from(folder).join(name)
}

fn load(name: &str) -> Model {
    Model::load(path(name)).unwrap()
}

fn view<'a, T: Element>(data: &'a [T], shape: &[usize]) -> TensorView<'a> {
    TensorView::new(data, shape).unwrap()
}

fn floats(tensor: &Tensor) -> &[f32] {
    tensor.as_slice().unwrap()
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

const X: [f32; 4] = [1.0, -2.0, 3.0, -4.0];
const SQUARE: [f32; 4] = [1.0, 4.0, 9.0, 16.0];
const SUM: [f32; 4] = [2.0, 2.0, 12.0, 12.0];
const NEGATED: [f32; 4] = [-1.0, 2.0, -3.0, 4.0];

fn x() -> [(&'static str, TensorView<'static>); 1] {
    [("x", view(&X, &[2, 2]))]
}

#[test]
fn types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    fn moved<T: Send>() {}
    shared::<(Model, Options, Canceller, relite::Error)>();
    shared::<(Outputs, Tensor, TensorView, TensorViewMut)>();
    moved::<Context>();
}

#[test]
fn describes_the_library_and_a_model() -> Result<()> {
    assert_eq!(
        relite::version().1 as i32,
        relite::sys::RELITE_VERSION_MINOR
    );
    assert!(!relite::isa()?.is_empty());
    assert!(relite::inspect(path("arithmetic"))?.contains("\"Neg\""));
    let model = load("arithmetic");
    assert!(relite::memory_in_use()? > 0);
    let input = &model.inputs()[0];
    assert_eq!((input.dtype, input.fixed_shape()), (DType::F32, None));
    assert_eq!(input.shape, Some(vec![None, Some(2)]));
    assert_eq!(
        format!("{model:?}"),
        "Model(x: float32[?, 2]) -> (sum: float32[?, 2], negated: float32[?, 2])"
    );
    let types = model.context()?.output_types(&x())?;
    assert_eq!(types[1].fixed_shape(), Some(vec![2, 2]));
    Ok(())
}

#[test]
fn outputs_outlive_later_runs_the_bytes_and_the_model() -> Result<()> {
    let mut context = Model::from_bytes(&fs::read(path("arithmetic")).unwrap())?.context()?;
    let mut first = context.run(&x())?;
    let second = context.run(&[("x", first["negated"].view())])?;
    context.trim()?;
    drop(context);
    let names: Vec<_> = first.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["sum", "negated"]);
    assert_eq!(
        (first[0].shape(), floats(&first[0])),
        (&[2, 2][..], &SUM[..])
    );
    assert_eq!(floats(&first.remove("negated")?), NEGATED);
    assert_eq!(floats(&second["negated"]), X);
    Ok(())
}

#[test]
fn an_output_that_is_an_input_is_a_copy() -> Result<()> {
    let mut data = X.to_vec();
    let mut context = load("arithmetic").context()?;
    context.select_outputs(&["x"])?;
    let outputs = context.run(&[("x", view(&data, &[2, 2]))])?;
    data.fill(0.0);
    assert_eq!(floats(&outputs[0]), X);
    Ok(())
}

#[test]
fn threads_share_a_model() {
    let model = &load("arithmetic");
    thread::scope(|scope| {
        for rows in 0..4 {
            scope.spawn(move || {
                for step in 0..200 {
                    let data = vec![step as f32; 2 * rows];
                    let outputs = model.run(&[("x", view(&data, &[rows, 2]))]).unwrap();
                    assert_eq!(floats(&outputs["negated"]), vec![-step as f32; 2 * rows]);
                    if step % 64 == 0 {
                        model.trim().unwrap();
                    }
                }
            });
        }
    });
}

#[test]
fn options_reach_the_library() -> Result<()> {
    let options = Options::new().threads(2).precision(Precision::F16);
    let options = options.tune(true).tuning_cache(path("tuning"));
    let model = options.load(path("arithmetic"))?;
    assert_eq!(floats(&model.run(&x())?[0]), SUM);
    let mut reference = model.context_with(&Options::new().reference(true))?;
    assert_eq!(floats(&reference.run(&x())?[0]), SUM);
    let crowded = Options::new().threads(usize::MAX);
    assert_fails(model.context_with(&crowded), InvalidArgument, "thread");
    let absent = Options::new().device(Device::Cuda(999));
    assert_fails(absent.load(path("arithmetic")), ErrorKind::Device, "");
    let mut limited = Options::new().loop_limit(2).load(path("loop"))?.context()?;
    assert_fails(count_to(&mut limited, 3), Unsupported, "trips");
    Ok(())
}

#[test]
fn chooses_outputs() -> Result<()> {
    let mut context = load("arithmetic").context()?;
    context.select_outputs(&["negated", "square"])?;
    assert_fails(context.select_outputs(&["cube"]), InvalidArgument, "cube");
    let outputs = context.run(&x())?;
    assert_eq!(
        (outputs.len(), floats(&outputs["square"])),
        (2, &SQUARE[..])
    );
    assert_fails(
        outputs.get("sum"),
        InvalidArgument,
        r#"["negated", "square"]"#,
    );
    Ok(())
}

#[test]
fn reads_and_writes_the_callers_memory_with_strides() -> Result<()> {
    let mut context = load("arithmetic").context()?;
    let transposed = TensorView::with_strides(&X, &[2, 2], &[1, 2])?;
    let mut wide = [0.5_f32; 5];
    let into = TensorViewMut::with_strides(&mut wide, &[2, 2], &[3, 1])?;
    let rest = context.run_into(&[("x", transposed)], &mut [("negated", into)])?;
    assert_eq!(wide, [-1.0, -3.0, 0.5, 2.0, 4.0]);
    assert_eq!(
        (rest.len(), floats(&rest["sum"])),
        (1, &[2.0, 12.0, 2.0, 12.0][..])
    );
    Ok(())
}

#[test]
fn a_context_lets_go_of_tensors_however_a_call_ends() -> Result<()> {
    let mut context = load("arithmetic").context()?;
    for (second, rows, succeeds) in [("negated", 2, true), ("negated", 1, false), ("?", 2, false)] {
        let (mut sum, mut other) = ([0.0_f32; 4], vec![0.0_f32; 2 * rows]);
        let into = &mut [
            ("sum", TensorViewMut::new(&mut sum, &[2, 2])?),
            (second, TensorViewMut::new(&mut other, &[rows, 2])?),
        ];
        assert_eq!(context.run_into(&x(), into).is_ok(), succeeds);
        sum.fill(0.5);
        assert_fails(context.run(&[]), InvalidArgument, "is missing");
        assert_eq!(floats(&context.run(&x())?["sum"]), SUM);
        assert_eq!(sum, [0.5; 4]);
    }
    Ok(())
}

#[test]
fn every_element_type_makes_the_round_trip() {
    fn check<T: Element + Debug + PartialEq>(value: T) {
        let model = load(&T::DTYPE.to_string());
        for shape in [0, 3] {
            let data = vec![value; shape];
            let outputs = model.run(&[("x", view(&data, &[shape]))]).unwrap();
            assert_eq!(outputs[0].as_slice::<T>().unwrap(), data);
            assert_eq!(
                model.run(&[("x", outputs[0].view())]).unwrap()[0].shape(),
                [shape]
            );
        }
    }
    check(F16(0x3c00));
    check(Bf16(0x3f80));
    check(f32::MAX);
    check(f64::MAX);
    check(i8::MIN);
    check(i16::MIN);
    check(i32::MIN);
    check(i64::MIN);
    check(u8::MAX);
    check(u16::MAX);
    check(u32::MAX);
    check(u64::MAX);
    check(true);
}

#[test]
fn a_files_odd_bytes_become_valid_bools() -> Result<()> {
    let mut context = load("odd_bools").context()?;
    assert_eq!(context.run(&[])?[0].as_bytes(), [0, 1, 1]);
    let mut flags = [false; 3];
    context.run_into(&[], &mut [("y", TensorViewMut::new(&mut flags, &[3])?)])?;
    assert_eq!(std::hint::black_box(flags).map(u8::from), [0, 1, 1]);
    Ok(())
}

#[test]
fn a_view_stays_inside_its_slice() {
    let refuse = |result, cause| assert_fails(result, InvalidArgument, cause);
    refuse(
        TensorView::new(&X, &[5]),
        "needs 5 elements, but the slice has 4",
    );
    refuse(TensorView::new(&X, &[3]), "needs 3 elements");
    refuse(TensorView::new(&X, &[(1 << 62) + 1, 4]), "the slice has 4");
    refuse(TensorView::new(&X[..0], &[usize::MAX, 0]), "too large");
    refuse(TensorView::new(&X[..0], &[]), "needs 1 elements");
    refuse(TensorView::new(&X[..1], &[1; 13]), "more than 12 axes");
    refuse(
        TensorView::with_strides(&X, &[2, 2], &[3, 1]),
        "reaches element 4",
    );
    refuse(
        TensorView::with_strides(&X, &[5], &[1 << 62]),
        "reaches element",
    );
    refuse(
        TensorView::with_strides(&X, &[2, 2], &[1]),
        "differ in rank",
    );
    let short = &mut [0.0_f32; 3];
    assert_fails(TensorViewMut::new(short, &[2, 2]), InvalidArgument, "has 3");
}

#[test]
fn mistakes_name_their_cause() -> Result<()> {
    assert_fails(Model::load(path("absent")), Io, "No such file");
    assert_fails(Model::load("a\0b"), InvalidArgument, "NUL");
    assert_fails(Model::from_bytes(&[]), InvalidModel, "empty");
    let model = load("arithmetic");
    let refuse = |inputs: &[_], cause| assert_fails(model.run(inputs), InvalidArgument, cause);
    refuse(&[("y", view(&X, &[2, 2]))], r#"no input named "y""#);
    refuse(&[("x", view(&X, &[4]))], "expected float32");
    refuse(&[("x", view(&[1.0_f64; 2], &[1, 2]))], "got float64");
    refuse(&[x()[0], x()[0]], "given twice");
    let outputs = model.run(&x())?;
    assert_fails(
        outputs[0].as_slice::<i32>(),
        InvalidArgument,
        "holds float32",
    );
    Ok(())
}

fn count_to(context: &mut Context, trips: i64) -> Result<f32> {
    let outputs = context.run(&[
        ("trips", view(&[trips], &[])),
        ("x", view(&[0.0_f32], &[1])),
    ])?;
    Ok(floats(&outputs[0])[0])
}

fn endless() -> Context {
    let options = Options::new().loop_limit(i64::MAX as u64);
    options.load(path("loop")).unwrap().context().unwrap()
}

#[test]
fn another_thread_cancels_a_run() {
    let mut context = endless();
    let canceller = context.canceller();
    thread::scope(|scope| {
        let run = scope.spawn(|| count_to(&mut context, i64::MAX));
        while !run.is_finished() {
            canceller.cancel();
            thread::sleep(Duration::from_millis(1));
        }
        assert_fails(run.join().unwrap(), Cancelled, "cancel");
    });
    canceller.cancel();
    assert_eq!(count_to(&mut context, 3), Ok(3.0));
    drop(context);
    canceller.cancel();
}

#[test]
fn a_callback_cancels_each_run() {
    let mut context = endless();
    context.set_cancel_callback(|| true);
    for _ in 0..2 {
        assert_fails(count_to(&mut context, i64::MAX), Cancelled, "cancel");
    }
}

#[test]
fn a_panic_in_the_callback_reaches_the_caller() {
    let mut context = endless();
    context.set_cancel_callback(|| panic!("in the callback"));
    let panic = catch_unwind(AssertUnwindSafe(|| count_to(&mut context, i64::MAX))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"in the callback"));
    assert_fails(context.run(&[]), InvalidArgument, "is missing");
    assert_eq!(count_to(&mut context, 3), Ok(3.0));
}
