load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

PREFIX = "%{prefix}"

TRIPLE = "x86_64-conda-linux-gnu"

# The packaged configuration would write the environment's path into every binary.
NO_DEFAULT_CONFIG = ["--no-default-config"]

exports_files([
    "prefix/include/dlpack/dlpack.h",
    "prefix/lib/libturbojpeg.so.0",
] + glob(["prefix/bin/*"]))

cc_toolchain_config(
    name = "config",
    abi_libc_version = "2.28",
    abi_version = "itanium",
    builtin_sysroot = PREFIX + "/" + TRIPLE + "/sysroot",
    compile_flags = NO_DEFAULT_CONFIG + [
        "-isystem",
        PREFIX + "/include",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Wno-missing-field-initializers",
        "-fvisibility=hidden",
        "-fno-math-errno",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    compiler = "clang",
    cpu = "k8",
    cxx_builtin_include_directories = [PREFIX],
    cxx_flags = [
        "-std=c++20",
        "-fvisibility-inlines-hidden",
    ],
    dbg_compile_flags = ["-g"],
    host_system_name = TRIPLE,
    link_flags = NO_DEFAULT_CONFIG + [
        "-fuse-ld=lld",
        "-pthread",
        "-Wl,--gc-sections",
        "-Wl,-z,relro,-z,now",
    ],
    link_libs = [
        "-L" + PREFIX + "/lib",
        "-lm",
    ],
    opt_compile_flags = [
        "-O2",
        "-DNDEBUG",
    ],
    target_libc = "glibc",
    target_system_name = TRIPLE,
    tool_paths = {
        "ar": PREFIX + "/bin/" + TRIPLE + "-ar",
        "cpp": PREFIX + "/bin/clang-cpp",
        "gcc": PREFIX + "/bin/clang",
        "ld": PREFIX + "/bin/ld.lld",
        "llvm-cov": "/bin/false",  # The configuration wants one, and nothing measures coverage.
        "nm": PREFIX + "/bin/nm",
        "objcopy": PREFIX + "/bin/objcopy",
        "objdump": PREFIX + "/bin/objdump",
        "strip": PREFIX + "/bin/strip",
    },
    toolchain_identifier = "conda-clang",
)

filegroup(name = "no_files")

cc_toolchain(
    name = "clang",
    all_files = ":no_files",
    compiler_files = ":no_files",
    dwp_files = ":no_files",
    linker_files = ":no_files",
    objcopy_files = ":no_files",
    strip_files = ":no_files",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

# Headers come through the toolchain's include path; the targets below add defines and libraries.

# For shipped binaries, which then need only glibc.
cc_library(
    name = "static_cxx_runtime",
    linkopts = [
        "-static-libgcc",
        "-l:libstdc++.a",
    ],
)

cc_library(
    name = "highway",
    defines = ["HWY_HEADER_ONLY"],
)

cc_library(
    name = "spdlog",
    defines = [
        "SPDLOG_FMT_EXTERNAL",
        "FMT_HEADER_ONLY",
    ],
)

cc_library(
    name = "png",
    linkopts = [
        "-l:libpng16.a",
        "-l:libz.a",
    ],
)

# It is packaged only as a shared library, so dist/ carries a copy.
cc_library(
    name = "turbojpeg",
    srcs = ["prefix/lib/libturbojpeg.so.0"],
)

cc_library(
    name = "gtest_main",
    linkopts = [
        "-lgtest_main",
        "-lgmock",
        "-lgtest",
        "-lstdc++",
        "-Wl,-rpath," + PREFIX + "/lib",
    ],
)

cc_library(
    name = "xxhash",
    defines = ["XXH_INLINE_ALL"],
)

cc_library(
    name = "mbedcrypto",
    linkopts = ["-l:libmbedcrypto.a"],
)

cc_library(
    name = "upb",
    linkopts = ["-l:libupb.a"],
)

filegroup(
    name = "onnx_proto",
    srcs = ["prefix/lib/python3.12/site-packages/onnx/onnx.proto"],
)
