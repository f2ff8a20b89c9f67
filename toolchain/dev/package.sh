# Part of ./dev: package and check-packages.

package() {
  local kind tree tools
  for kind; do [[ $kind =~ ^(wheel|x86_64|aarch64|crates)$ ]] || { usage >&2 && exit 2; }; done
  (($#)) || { rm -rf "$dist/packages" && set -- wheel x86_64 crates aarch64; }
  tools=$(prefix_of package)
  [[ ! $* =~ wheel|x86_64 ]] || build
  for kind; do
    tree=$dist
    if [[ $kind == aarch64 ]]; then
      tree=$dist/aarch64
      RELITE_CUDA=0 build_apart "$tree" "$(own_output_base aarch64)" --config=aarch64
    fi
    PYTHONPATH=$root "$tools/bin/python" -m toolchain.package "$kind" "$tree" "$dist/packages"
  done
}

check_packages() {
  cd "$root"
  package wheel x86_64 crates aarch64
  ((!RELITE_CUDA)) || build_emulated_plugin
  RELITE_PACKAGES=$dist/packages python -m pytest test/dist/{test_packages,slow_installs}.py "$@"
}
