"""Presents the conda environment that ./dev creates as the repository @env."""

def _environment_impl(ctx):
    prefix = ctx.getenv("RELITE_PREFIX")
    if not prefix:
        fail("RELITE_PREFIX is not set. Run Bazel as `./dev bazel ...`.")
    ctx.symlink(prefix, "prefix")
    ctx.template("BUILD.bazel", Label("//toolchain:environment.BUILD"), {"%{prefix}": prefix})

environment = repository_rule(implementation = _environment_impl)
