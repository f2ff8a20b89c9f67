#!/usr/bin/env bash
# Usage: run.sh FUZZER FOLDER SECONDS TARGET...
# Fuzzes each target on one core. Its corpus stays in FOLDER, so that the next run builds on it.
set -euo pipefail
shopt -s nullglob

fuzzer=$1 folder=$2 seconds=$3
shift 3
cd "$(dirname "$0")/../.."
export ASAN_OPTIONS=symbolize=0:allocator_may_return_null=1:quarantine_size_mb=32

status=0
for target; do
  export RELITE_FUZZ_TARGET=$target
  corpus=$folder/$target/corpus
  findings=$folder/$target/findings-$(date +%Y%m%d-%H%M%S)
  mkdir -p "$corpus" "$findings"
  RELITE_FUZZ_SEEDS=$corpus "$fuzzer"
  if [[ $target == onnx && ! -e $corpus/recorded-1 ]]; then
    # Not test_onnx_nodes.py, whose models others wrote.
    RELITE_FUZZ_SEEDS=$corpus PYTHONPATH=$PYTHONPATH:test/fuzz \
      python -m pytest --quiet -p record_models \
      test/formats/test_onnx_{control,math,newest,quantized,sequences,spatial}.py
  fi
  # With -fork, a finding does not end the run. The fuzzer limits each input's CPU time by itself.
  "$fuzzer" -fork=1 -ignore_crashes=1 -timeout=600 -max_len=131072 -mutate_depth=3 \
    -entropic_scale_per_exec_time=1 "-max_total_time=$seconds" "-artifact_prefix=$findings/" \
    "$corpus" 2>&1 | grep --line-buffered -v NEW_FUNC || true
  failures=("$findings"/{crash,leak,oom,timeout}-*)
  echo "$target: ${#failures[@]} findings in $findings"
  if ((${#failures[@]})); then
    echo "To repeat one: ASAN_OPTIONS=allow_addr2line=1 RELITE_FUZZ_TARGET=$target $fuzzer FILE"
    status=1
  fi
done
exit $status
