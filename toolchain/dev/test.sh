# Part of ./dev: test, test-aarch64 and fuzz.

test_sanitized() {
  local output_base status=0
  output_base=$(own_output_base asan)
  bazel test --config=asan --keep_going \
    //test/{c_api:c_api,dnn:dnn,dnn:thread_pool,formats:formats,fuzz:mutation,lite:lite}_test || status=1
  output_base=$(own_output_base tsan)
  bazel test --config=tsan --keep_going //test/{c_api:c_api,dnn:thread_pool}_test || status=1
  bazel test --config=tsan '--test_filter=Context.*' //test/lite:lite_test || status=1
  return $status
}

fuzz() {
  local targets=(mge onnx packed npy tuning) minutes=15 output_base=
  while (($#)); do
    case $1 in
      mge | onnx | packed | npy | tuning) targets=("$1") ;;
      --minutes) minutes=${2:-} && shift $(($# > 1)) ;;
      *) usage >&2 && exit 2 ;;
    esac
    shift
  done
  [[ $minutes =~ ^[1-9][0-9]*$ ]] || { echo "--minutes needs a whole number above 0." >&2 && exit 2; }
  [[ " ${targets[*]} " != *" onnx "* ]] || build_for
  output_base=$(own_output_base asan)
  build_quietly --config=asan //test/fuzz:fuzzer
  "$root/test/fuzz/run.sh" "$(bazel info --config=asan bazel-bin)/test/fuzz/fuzzer" \
    "$RELITE_CACHE/fuzz" $((60 * minutes)) "${targets[@]}"
}

build_emulated_plugin() {
  export RELITE_TEST_PLUGIN=$bazel_bin/dnn/cuda/libemulated_plugin.so
  build_quietly //test/cuda:emulated_plugin
}

test_all() {
  case $* in
    '') ;;
    --sanitize)
      test_sanitized
      return
      ;;
    *) usage >&2 && exit 2 ;;
  esac
  cd "$root"
  build
  local status=0 reports=(bazel-testlogs/pytest.xml) left_out=0 exclusions target
  mapfile -t exclusions < <(cuda_exclusions)
  bazel test --keep_going -- //test/... "${exclusions[@]}" || status=1
  for target in $(bazel query --noshow_progress 'tests(//test/...)'); do
    if ((!RELITE_CUDA)) && [[ $target == //test/cuda[/:]* ]]; then
      ((++left_out))
    else
      reports+=("bazel-testlogs/$(path_of "$target")/test.xml")
    fi
  done
  if ((RELITE_CUDA)); then
    build_emulated_plugin || status=1
  else
    echo "Skipping $left_out CUDA test programs; RELITE_CUDA=1 builds and runs them."
  fi
  rm -f "${reports[0]}"
  python -m pytest --quiet "--junitxml=${reports[0]}" || status=1
  python toolchain/count_tests.py "--left-out=$left_out" "${reports[@]}" || status=1
  return $status
}

test_aarch64() {
  local output_base target
  target=$(prefix_of aarch64)
  output_base=$(own_output_base aarch64)
  QEMU_LD_PREFIX=$target/aarch64-conda-linux-gnu/sysroot bazel run --config=aarch64 \
    "--run_under=$target/bin/qemu-execve-aarch64 -cpu cortex-a53" //test/aarch64:check -- "$@"
}
