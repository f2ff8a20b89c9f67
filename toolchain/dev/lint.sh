# Part of ./dev: lint and format.

# Lists the project's files that match the given patterns, NUL-separated.
sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@" |
    while IFS= read -rd '' file; do [[ ! -e $file ]] || printf '%s\0' "$file"; done
}

clang_format_sources() { sources '*.c' '*.cc' '*.cu' '*.h' '*.java'; }
bazel_sources() { sources '*.bazel' '*.bzl' '*.BUILD' WORKSPACE; }

# Usage: rust_tool NAME [ARGUMENTS]. With DOCS_RS, relite-sys does not look for the library.
rust_tool() {
  local rust
  rust=$(prefix_of rust) || return
  PATH=$rust/bin:$PATH DOCS_RS=1 CARGO_TARGET_DIR=$root/target/lint RUSTDOCFLAGS=-Dwarnings \
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=clang "$@"
}

lint() {
  cd "$root"
  local status=0 exclusions
  mapfile -t exclusions < <(cuda_exclusions)
  clang_format_sources | xargs -0 clang-format --dry-run --Werror || status=1
  bazel_sources | xargs -0 buildifier -mode=check -lint=warn \
    -warnings=-native-cc-binary,-native-cc-common,-native-cc-info,-native-cc-library,-native-cc-test,-native-cc-toolchain ||
    status=1
  sources '*.sh' dev .ci/run ':!toolchain/dev' |
    xargs -0 shellcheck --external-sources --check-sourced || status=1
  rust_tool cargo fmt --all --check || status=1
  rust_tool cargo clippy --quiet --frozen --workspace --all-targets -- -Dwarnings || status=1
  rust_tool cargo doc --quiet --frozen --package relite --package relite-sys || status=1
  sources '*.java' | xargs -0 "$JAVA_HOME/bin/javac" -Xlint:all,-restricted -Werror \
    -d "$RELITE_CACHE/javac" || status=1
  ruff check --quiet || status=1
  ruff format --check --quiet || status=1
  sources '*.py' ':!test/' | xargs -0 mypy "--cache-dir=$RELITE_CACHE/mypy" || status=1
  bazel build --config=tidy --show_result=0 -- //... "${exclusions[@]}" || status=1
  return $status
}

format() {
  cd "$root"
  clang_format_sources | xargs -0 clang-format -i
  bazel_sources | xargs -0 buildifier
  python bindings/rust/generate_sys.py
  rust_tool cargo fmt --all
  ruff check --quiet --select I --fix
  ruff format --quiet
}
