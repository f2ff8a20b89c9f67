package(default_visibility = ["//visibility:public"])

exports_files(["nvcc"])

# Of the runtime, cuBLASLt and cuDNN.
cc_library(
    name = "headers",
    hdrs = glob([
        "cudnn/*.h",
        "toolkit/include/*.h",
        "toolkit/include/*.hpp",
        "toolkit/include/crt/*",
        "toolkit/include/nv/**",
    ]),
    includes = [
        "cudnn",
        "toolkit/include",
    ],
)

cc_library(
    name = "static_runtime",
    srcs = ["toolkit/lib/libcudart_static.a"],
    linkopts = [
        "-ldl",
        "-lrt",
    ],
)

# Lets a plug-in that a test program loads find cuDNN and cuBLASLt, which a RUNPATH would not.
cc_library(
    name = "library_path",
    linkopts = ["-Wl,--disable-new-dtags,-rpath,%{prefix}/lib"],
)
