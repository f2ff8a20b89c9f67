"""Presents the environment of envs/cuda.yml as @cuda. It is installed when a target needs it."""

load(":conda.bzl", "ensure_environment")

def _cuda_environment_impl(ctx):
    prefix = ensure_environment(ctx, "cuda", "RELITE_CUDA=0 builds everything else.")
    ctx.symlink(prefix + "/targets/x86_64-linux", "toolkit")
    for header in ctx.path(prefix + "/include").readdir():
        if header.basename.startswith("cudnn"):
            ctx.symlink(header, "cudnn/" + header.basename)
    ctx.template("nvcc", Label("//toolchain:nvcc.sh"), {"%{prefix}": prefix})
    ctx.template("BUILD.bazel", Label("//toolchain:cuda.BUILD"), {"%{prefix}": prefix}, executable = False)

cuda_environment = repository_rule(implementation = _cuda_environment_impl)
