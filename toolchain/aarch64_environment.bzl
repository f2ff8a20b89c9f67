"""Presents the environment of envs/aarch64.yml as @aarch64, which only ./dev test-aarch64 uses."""

def _aarch64_environment_impl(ctx):
    target_prefix = ctx.getenv("RELITE_AARCH64_PREFIX")
    if not target_prefix:
        fail("RELITE_AARCH64_PREFIX is not set. Run `./dev test-aarch64`.")
    gcc_libraries = ctx.path(target_prefix + "/lib/gcc/aarch64-conda-linux-gnu").readdir()[0]
    ctx.template("BUILD.bazel", Label("//toolchain:aarch64.BUILD"), {
        "%{gcc_libraries}": str(gcc_libraries),
        "%{prefix}": ctx.getenv("RELITE_PREFIX"),
        "%{target_prefix}": target_prefix,
    })

aarch64_environment = repository_rule(implementation = _aarch64_environment_impl)
