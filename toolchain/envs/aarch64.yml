# What cross-builds and runs the kernel tests for AArch64. The compiler is that of environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-aarch64=2.28
  - libgcc-devel_linux-aarch64=16.2.0
  - libstdcxx-devel_linux-aarch64=16.2.0
  - qemu-execve-aarch64=10.2.2
