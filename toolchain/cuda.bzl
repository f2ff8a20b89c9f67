"""Builds CUDA algorithms, the plug-ins that hold them, and their tests."""

_TAGS = ["cuda"]

# nvcc makes relative paths absolute, which would put the sandbox's path in the line information.
_ROOT = "/proc/self/cwd"

_NVCC_FLAGS = [
    "-std=c++20",
    "-O2",
    "-I" + _ROOT,
    "-lineinfo",  # For compute-sanitizer's reports.
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_89,code=sm_89",
    # The driver compiles the PTX for newer cards.
    "-gencode=arch=compute_90,code=[sm_90,compute_90]",
    "--compress-mode=size",
    "--expt-relaxed-constexpr",  # For std::numeric_limits.
    "-Werror=all-warnings",
    "-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Werror,-Wno-unknown-pragmas",
]

# A GPU faults on a misaligned access, and x86 mostly does not.
_EMULATED_FLAGS = [
    "-xc++",
    "-fsanitize=alignment,array-bounds",
    "-fsanitize-trap=all",
    "-Wno-pass-failed",  # Unrolling that is meant for nvcc.
]

def _variants(algorithms, suffix):
    labels = [native.package_relative_label(label) for label in algorithms]
    return [label.same_package_label(label.name + suffix) for label in labels]

def _is_algorithms(label):
    label = native.package_relative_label(label)
    return label.package == "dnn/cuda/" + label.name and label.name != "kernels"

def cuda_algorithms(name, deps = [], **kwargs):
    """Makes a package's .cc, .h and .cu files into algorithms for a plug-in.

    Args:
      name: The folder's name. This target is the host code; NAME_gpu adds the kernels as nvcc
        compiles them, and NAME_emulated the same kernels compiled for the CPU.
      deps: Other packages of algorithms, or plain libraries. dnn/core, dnn/ops, dnn/cuda and
        NVIDIA's headers are always there.
      **kwargs: For every target.
    """
    common = dict(kwargs, tags = _TAGS, visibility = ["//dnn/cuda:__subpackages__", "//test:__subpackages__"])
    others = [dep for dep in deps if _is_algorithms(dep)]
    headers = native.glob(["*.h"], allow_empty = True)
    kernels = native.glob(["*.cu"], allow_empty = True)
    native.cc_library(
        name = name,
        srcs = native.glob(["*.cc"], allow_empty = True),
        hdrs = headers,
        deps = depset(["//dnn/core", "//dnn/cuda:frame", "//dnn/cuda/kernels", "//dnn/ops", "@cuda//:headers"] + deps).to_list(),
        alwayslink = True,
        **common
    )
    native.filegroup(
        name = name + "_headers",
        srcs = headers + ["//dnn/cuda/kernels:headers"] + _variants(others, "_headers"),
        **common
    )
    for kernel in kernels:
        native.genrule(
            name = kernel + "_nvcc",
            srcs = [kernel, name + "_headers"],
            outs = [kernel + ".pic.o"],
            cmd = "$(location @cuda//:nvcc) '%s' -c %s/$(location %s) -o $@" % ("' '".join(_NVCC_FLAGS), _ROOT, kernel),
            message = "Compiling with nvcc",
            tools = ["@cuda//:nvcc"],
            **common
        )
    native.cc_library(
        name = name + "_gpu",
        srcs = [kernel + ".pic.o" for kernel in kernels],
        deps = [name] + _variants(others, "_gpu"),
        alwayslink = True,
        **common
    )
    native.cc_library(
        name = name + "_emulated",
        srcs = kernels,
        copts = _EMULATED_FLAGS,
        deps = [name] + _variants(others, "_emulated"),
        alwayslink = True,
        **dict(common, testonly = True)
    )

def _plugin(name, exports, deps, **kwargs):
    native.cc_binary(
        name = name,
        linkopts = [
            "-Wl,--version-script=$(location %s)" % exports,
            "-Wl,-z,defs",
            # Devices, and the runtime's threads, live as long as the process.
            "-Wl,-z,nodelete",
        ],
        linkshared = True,
        tags = _TAGS,
        deps = deps + [exports, "//dnn/cuda:frame", "@env//:static_cxx_runtime"],
        **kwargs
    )

def cuda_plugin(name, algorithms, **kwargs):
    """The plug-in for real GPUs, with the given cuda_algorithms."""
    deps = _variants(algorithms, "_gpu") + ["@cuda//:static_runtime"]
    _plugin(name, "//dnn/cuda:exports.lds", deps, **kwargs)

def emulated_cuda_plugin(name, algorithms, deps = [], **kwargs):
    """The same plug-in on an emulated runtime, with `deps` linked in as well."""
    deps = deps + _variants(algorithms, "_emulated") + ["//test/cuda/emulator"]
    _plugin(name, "//test/cuda/emulator:exports.lds", deps, testonly = True, **kwargs)

def cuda_test(name, srcs, algorithms, deps = [], plugin_deps = [], data = [], env = {}, on_gpu = True):
    """A GoogleTest of a device. test/cuda/harness.h says how to write one.

    Args:
      name: This test runs on an emulated plug-in, and NAME_gpu on the real one.
      srcs: The test's files.
      algorithms: The cuda_algorithms in the emulated plug-in.
      deps: Libraries besides the harness, the checker and its tables of cases.
      plugin_deps: More libraries for the emulated plug-in.
      data: Files for both tests.
      env: Variables for the emulated test alone, such as the paths of mock libraries.
      on_gpu: False if nothing in the test can run on a real device.
    """
    emulated_cuda_plugin(name + "_plugin", algorithms, plugin_deps)
    native.cc_library(
        name = name + "_code",
        testonly = True,
        srcs = srcs,
        tags = _TAGS,
        deps = depset(["//test/cuda:harness"] + deps).to_list(),
        alwayslink = True,
    )
    native.cc_test(
        name = name,
        data = data + [name + "_plugin"],
        env = dict(env, RELITE_CUDA_PLUGIN = "./$(rootpath %s_plugin)" % name),
        tags = _TAGS + (["cuda_portable"] if on_gpu else []),
        deps = [name + "_code"],
    )
    if on_gpu:
        native.cc_test(
            name = name + "_gpu",
            data = data + ["//dnn/cuda:librelite_cuda.so"],
            env = {"RELITE_CUDA_PLUGIN": "./$(rootpath //dnn/cuda:librelite_cuda.so)"},
            env_inherit = ["CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "RELITE_REQUIRE_GPU"],
            # Bazel cannot see whether the machine's GPU has changed, so it must not keep results.
            tags = _TAGS + ["external"],
            deps = [name + "_code", "@cuda//:library_path"],
        )
