# Part of ./dev: bench, check-models, check-clients, check-python and gpu-check.

bench() {
  build_for "$@"
  build_quietly //bench:all
  RELITE_BENCH_PROGRAMS=$root/bazel-bin/bench PYTHONPATH=$PYTHONPATH:$root python -m bench "$@"
}

check_models() {
  build_for
  local models
  models=$(prefix_of models)
  PYTHONPATH=$PYTHONPATH:$root "$models/bin/python" -m model_check "$@"
}

check_clients() {
  build_for
  local megengine
  megengine=$(prefix_of megengine)
  PYTHONPATH=$root "$megengine/bin/python" -m client_check "$@"
}

check_python() {
  build_for
  cd "$root"
  local oldest peers ray
  oldest=$(prefix_of oldest_python)
  peers=$(prefix_of peers)
  ray=$(prefix_of ray)
  "$oldest/bin/python" -m pytest --quiet test/python
  # The peers' environment has PyTorch for this same Python, but no pytest.
  PYTHONPATH=$PYTHONPATH:$(echo "$RELITE_PREFIX"/lib/python3.??/site-packages) \
    "$peers/bin/python" -m pytest --quiet test/python/test_pytorch.py
  RELITE_RAY_PYTHON=$ray/bin/python python -m pytest --quiet test/python/test_ray_example.py
}

gpu_check() {
  cd "$root"
  export RELITE_CUDA=1
  build
  local targets target programs=()
  targets=$(bazel query --noshow_progress 'attr(tags, cuda_portable, tests(//test/cuda/...))')
  mapfile -t targets <<<"$targets"
  build_quietly "${targets[@]}"
  for target in "${targets[@]}"; do programs+=("bazel-bin/$(path_of "$target")"); done
  python -m gpu_check.pack "$@" "${programs[@]}"
}
