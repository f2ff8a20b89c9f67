load("@relite//toolchain:clang.bzl", "clang_toolchain")

exports_files(["lib/libturbojpeg.so.0"])

clang_toolchain(
    name = "toolchain",
    cpu = "aarch64",
    link_libs = ["-L%{libraries}"],
    prefix = "%{prefix}",
    target_flags = [
        "--target=aarch64-conda-linux-gnu",
        "--gcc-install-dir=%{gcc_libraries}",
    ],
    target_prefix = "%{target_prefix}",
)
