"""Runs programs for repository rules."""

def run(ctx, arguments, **kwargs):
    """Runs a program that has to succeed.

    Args:
      ctx: a repository rule's context.
      arguments: the program, then its arguments.
      **kwargs: for `ctx.execute`.

    Returns:
      What `ctx.execute` does.
    """
    result = ctx.execute(arguments, **kwargs)
    if result.return_code != 0:
        fail("%s failed:\n%s" % (" ".join([str(argument) for argument in arguments]), result.stderr))
    return result
