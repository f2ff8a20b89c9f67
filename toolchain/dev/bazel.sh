# Part of ./dev: how its commands call Bazel.

# bazel-real, because the packaged wrapper splits arguments at spaces. Only the helper programs
# that the package has already unpacked can find the environment's libraries.
bazel() {
  local command=$1 flags=() unpacked=("$RELITE_PREFIX"/share/bazel/install/*)
  local startup=("--output_user_root=$RELITE_CACHE/bazel" "--install_base=${unpacked[0]}")
  [[ -z $output_base ]] || startup+=("--output_base=$output_base" --max_idle_secs=60)
  shift
  case $command in build | test | run) flags=("--disk_cache=$RELITE_CACHE/disk") ;; esac
  (cd "$root" && bazel-real "${startup[@]}" "$command" "${flags[@]}" "$@")
}

# Prints the Bazel patterns that leave CUDA out, if it is off.
cuda_exclusions() { ((RELITE_CUDA)) || printf '%s\n' -//dnn/cuda/... -//test/cuda/...; }

build_quietly() { bazel build --ui_event_filters=-info --show_result=0 "$@"; }

# Of a label's output, within bazel-bin or bazel-testlogs.
path_of() {
  local label=${1#//}
  echo "${label/://}"
}

# Usage: own_output_base NAME. A change of platform or flags makes Bazel forget its analysis.
own_output_base() { echo "$RELITE_CACHE/bazel/$1-$(sha256sum <<<"$root" | cut -c1-12)"; }
