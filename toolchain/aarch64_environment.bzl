"""Presents the environments of envs/aarch64*.yml as @aarch64, for --config=aarch64."""

load(":conda.bzl", "ensure_environment")

def _aarch64_environment_impl(ctx):
    target_prefix = ensure_environment(ctx, "aarch64")
    libraries = ensure_environment(ctx, "aarch64_libraries") + "/lib"
    gcc_libraries = ctx.path(target_prefix + "/lib/gcc/aarch64-conda-linux-gnu").readdir()[0]
    ctx.symlink(libraries, "lib")
    ctx.template("BUILD.bazel", Label("//toolchain:aarch64.BUILD"), {
        "%{gcc_libraries}": str(gcc_libraries),
        "%{libraries}": libraries,
        "%{prefix}": ctx.getenv("RELITE_PREFIX"),
        "%{target_prefix}": target_prefix,
    })

aarch64_environment = repository_rule(implementation = _aarch64_environment_impl)
