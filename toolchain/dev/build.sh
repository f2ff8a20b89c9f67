# Part of ./dev: build and run.

plugin=lib/librelite_cuda.so

# Usage: fill_dist [PLUGIN]
fill_dist() {
  mkdir -p "$dist"
  local kept=$dist/.plugin.$$
  [[ $# == 0 ]] || install "$1" "$kept"
  # Replacing each file, not rewriting it, leaves running programs their old copy.
  tar --extract --unlink-first --recursive-unlink --file "$bazel_bin/dist.tar" -C "$dist"
  [[ $# == 0 ]] || mv "$kept" "$dist/$plugin"
}

# Usage: build [BAZEL_FLAG...]
build() {
  if ((RELITE_CUDA)); then
    build_quietly "$@" //:dist //dnn/cuda:librelite_cuda.so
    fill_dist "$bazel_bin/dnn/cuda/librelite_cuda.so"
  else
    build_quietly "$@" //:dist
    fill_dist
  fi
}

# Usage: build_apart FOLDER OUTPUT_BASE [BAZEL_FLAG...]. Leaves dist/ and bazel-bin as they are.
build_apart() {
  local dist=$1 output_base=$2 flags=(--experimental_convenience_symlinks=ignore "${@:3}") bazel_bin
  bazel_bin=$(bazel info "${flags[@]}" bazel-bin)
  build "${flags[@]}"
}

# The disk cache still spares a later build the work.
build_once() {
  mkdir -p "$RELITE_CACHE/bazel"
  output_base=$(mktemp -d "$RELITE_CACHE/bazel/once-XXXXXX")
  trap 'bazel shutdown; chmod -R u+w "$output_base"; rm -rf "$output_base"' EXIT
  build_apart "$1" "$output_base"
}

build_command() {
  case $#:${1:-} in
    0:) build ;;
    2:--into) build_once "$2" ;;
    *) usage >&2 && exit 2 ;;
  esac
}

wants_cuda() { ((RELITE_CUDA)) && [[ " $* " =~ \ --device[\ =]cuda ]]; }

# Builds CUDA only if these arguments ask for it, and otherwise keeps a plug-in that dist/ has.
build_for() {
  if wants_cuda "$@"; then
    build
  else
    build_quietly //:dist
    if [[ -e $dist/$plugin ]]; then fill_dist "$dist/$plugin"; else fill_dist; fi
  fi
}

run() {
  build_for "$@"
  if wants_cuda "$@"; then
    # The toolchain's environment has cuDNN and cuBLASLt, which the machine may not.
    local cuda
    cuda=$(prefix_of cuda)
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib
  fi
  local digits=$root/examples/digits
  if [[ $# == 0 || $1 == -* ]]; then
    [[ " $* " == *" -i "* || " $* " == *" --input"* ]] || set -- --input "$digits/sample.png" "$@"
    set -- "$digits/digits.mge" --labels "$digits/labels.txt" "$@"
  fi
  exec "$root/dist/bin/relite" run "$@"
}
