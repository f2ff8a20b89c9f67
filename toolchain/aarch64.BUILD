load("@relite//toolchain:clang.bzl", "clang_toolchain")

clang_toolchain(
    name = "toolchain",
    cpu = "aarch64",
    prefix = "%{prefix}",
    target_flags = [
        "--target=aarch64-conda-linux-gnu",
        "--gcc-install-dir=%{gcc_libraries}",
    ],
    target_prefix = "%{target_prefix}",
)
