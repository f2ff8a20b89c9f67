"""Presents the environment of envs/cuda.yml as @cuda. It is installed when a target needs it."""

def _cuda_environment_impl(ctx):
    ctx.getenv("RELITE_CACHE")
    spec = Label("//toolchain:envs/cuda.yml")
    ctx.watch(spec)
    ctx.report_progress("Installing the CUDA toolchain")
    result = ctx.execute([Label("//toolchain:ensure_env.sh"), spec], timeout = 3600)
    if result.return_code != 0:
        fail("Cannot install the CUDA toolchain. RELITE_CUDA=0 builds everything else.\n" + result.stderr)
    prefix = result.stdout.strip()
    ctx.watch(prefix + "/.complete")
    ctx.symlink(prefix + "/targets/x86_64-linux", "toolkit")
    for header in ctx.path(prefix + "/include").readdir():
        if header.basename.startswith("cudnn"):
            ctx.symlink(header, "cudnn/" + header.basename)
    ctx.template("nvcc", Label("//toolchain:nvcc.sh"), {"%{prefix}": prefix})
    ctx.template("BUILD.bazel", Label("//toolchain:cuda.BUILD"), {"%{prefix}": prefix}, executable = False)

cuda_environment = repository_rule(implementation = _cuda_environment_impl)
