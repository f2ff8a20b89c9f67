"""The environment's Clang as a toolchain, for this machine or another."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

_HOST = "x86_64-conda-linux-gnu"

def clang_toolchain(name, prefix, target_prefix, cpu, target_flags = [], link_libs = []):
    """Declares the toolchain `name`.

    Args:
      name: Of the toolchain.
      prefix: The environment with the compiler and the libraries' headers.
      target_prefix: The one with the target's C and C++ libraries.
      cpu: As @platforms//cpu names it.
      target_flags: For both the compiler and the linker.
      link_libs: For the end of the linker's command.
    """
    triple = cpu + "-conda-linux-gnu"

    # The packaged configuration would write the environment's path into every binary.
    flags = ["--no-default-config"] + target_flags
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "2.28",
        abi_version = "itanium",
        builtin_sysroot = target_prefix + "/" + triple + "/sysroot",
        compile_flags = flags + [
            "-isystem",
            prefix + "/include",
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
        cpu = "k8" if cpu == "x86_64" else cpu,
        cxx_builtin_include_directories = depset([prefix, target_prefix]).to_list(),
        cxx_flags = [
            "-std=c++20",
            "-fvisibility-inlines-hidden",
        ],
        dbg_compile_flags = ["-g"],
        host_system_name = _HOST,
        link_flags = flags + [
            "-fuse-ld=lld",
            "-pthread",
            "-Wl,--gc-sections",
            "-Wl,-z,relro,-z,now",
        ],
        link_libs = link_libs + ["-lm"],
        opt_compile_flags = [
            "-O2",
            "-DNDEBUG",
        ],
        target_libc = "glibc",
        target_system_name = triple,
        tool_paths = {
            "ar": prefix + "/bin/" + _HOST + "-ar",
            "cpp": prefix + "/bin/clang-cpp",
            "gcc": prefix + "/bin/clang",
            "ld": prefix + "/bin/ld.lld",
            "llvm-cov": "/bin/false",  # The configuration wants one, and nothing measures coverage.
            "nm": prefix + "/bin/nm",
            "objcopy": prefix + "/bin/objcopy",
            "objdump": prefix + "/bin/objdump",
            "strip": prefix + "/bin/strip",
        },
        toolchain_identifier = "conda-clang",
    )
    native.filegroup(name = name + "_no_files")
    no_files = name + "_no_files"
    native.cc_toolchain(
        name = name + "_clang",
        all_files = no_files,
        compiler_files = no_files,
        dwp_files = no_files,
        linker_files = no_files,
        objcopy_files = no_files,
        strip_files = no_files,
        toolchain_config = name + "_config",
    )
    native.toolchain(
        name = name,
        target_compatible_with = ["@platforms//cpu:" + cpu],
        toolchain = name + "_clang",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
