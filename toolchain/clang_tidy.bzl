"""Runs clang-tidy as one cached action per source file: `bazel build --config=tidy //...`."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _compiler_flags(ctx, compilation, source):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = ACTION_NAMES.c_compile if source.extension == "c" else ACTION_NAMES.cpp_compile,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = getattr(ctx.rule.attr, "copts", []),
            include_directories = compilation.includes,
            quote_include_directories = compilation.quote_includes,
            system_include_directories = compilation.system_includes,
            preprocessor_defines = depset(transitive = [compilation.defines, compilation.local_defines]),
        ),
    )

def _clang_tidy_impl(target, ctx):
    if CcInfo not in target or target.label.workspace_name:
        return []
    compilation = target[CcInfo].compilation_context
    sources = [file for file in getattr(ctx.rule.files, "srcs", []) if file.is_source]
    stamps = []
    for source in sources:
        if source.extension not in ("c", "cc"):
            continue
        stamp = ctx.actions.declare_file("%s.tidy/%s" % (target.label.name, source.short_path))
        ctx.actions.run_shell(
            # clang-tidy counts suppressed warnings aloud, so its output is shown only on failure.
            command = '"$@" >{0} 2>&1 || {{ cat {0} >&2; exit 1; }}'.format(stamp.path),
            arguments = [ctx.file._tidy.path, "--quiet", "--config-file", ctx.file._config.path, source.path, "--"] +
                        _compiler_flags(ctx, compilation, source),
            inputs = depset([source, ctx.file._config, ctx.file._tidy], transitive = [compilation.headers]),
            outputs = [stamp],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(clang_tidy = depset(stamps))]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_tidy": attr.label(default = "@env//:prefix/bin/clang-tidy", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
