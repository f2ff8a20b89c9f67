load("@relite//toolchain:clang.bzl", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

PREFIX = "%{prefix}"

exports_files(["prefix/include/dlpack/dlpack.h"] + glob(["prefix/bin/*"]))

clang_toolchain(
    name = "toolchain",
    cpu = "x86_64",
    link_libs = ["-L" + PREFIX + "/lib"],
    prefix = PREFIX,
    target_prefix = PREFIX,
)

# Headers come through the toolchain's include path; the targets below add defines and libraries.

[
    config_setting(
        name = sanitizer + "_sanitizer",
        define_values = {"sanitizer": sanitizer},
    )
    for sanitizer in [
        "address",
        "thread",
    ]
]

STATIC_RUNTIME = [
    "-static-libgcc",
    "-l:libstdc++.a",
]

# For shipped binaries, which then need only glibc.
cc_library(
    name = "static_cxx_runtime",
    linkopts = select({
        ":address_sanitizer": STATIC_RUNTIME,  # Its reports need the line tables.
        ":thread_sanitizer": [],  # It has to intercept the guards of static variables.
        "//conditions:default": STATIC_RUNTIME + ["-Wl,--strip-debug"],  # The archives bring 10 MB.
    }),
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
    name = "zlib",
    linkopts = ["-l:libz.a"],
)

cc_library(
    name = "png",
    linkopts = ["-l:libpng16.a"],
    deps = [":zlib"],
)

# It is packaged only as a shared library, so dist/ carries a copy.
filegroup(
    name = "turbojpeg_file",
    srcs = select({
        "@platforms//cpu:aarch64": ["@aarch64//:lib/libturbojpeg.so.0"],
        "//conditions:default": ["prefix/lib/libturbojpeg.so.0"],
    }),
)

cc_library(
    name = "turbojpeg",
    srcs = [":turbojpeg_file"],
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
    linkopts = ["-l:libupb.a"] + select({
        # That archive reaches its table of extensions only through __start_ and __stop_ symbols.
        "@platforms//cpu:aarch64": ["-Wl,-z,nostart-stop-gc"],
        "//conditions:default": [],
    }),
)

filegroup(
    name = "onnx_proto",
    srcs = ["prefix/lib/python3.12/site-packages/onnx/onnx.proto"],
)
