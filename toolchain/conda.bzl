"""Installs the environments of toolchain/envs for repository rules."""

def ensure_environment(ctx, name, advice = ""):
    """Creates the environment of envs/NAME.yml if it is missing.

    Args:
      ctx: The repository rule's context.
      name: Of the environment.
      advice: For the message if that fails.

    Returns:
      Its prefix.
    """
    ctx.getenv("RELITE_CACHE")
    spec = Label("//toolchain:envs/%s.yml" % name)
    ctx.watch(spec)
    ctx.report_progress("Installing the environment " + name)
    result = ctx.execute([Label("//toolchain:ensure_env.sh"), spec], timeout = 3600)
    if result.return_code != 0:
        fail("Cannot install the environment %s. %s\n%s" % (name, advice, result.stderr))
    prefix = result.stdout.strip()
    ctx.watch(prefix + "/.complete")
    return prefix
