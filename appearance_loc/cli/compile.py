"""`appearance-loc compile`."""

import click

from appearance_loc.cli.options import progress_bar, say


@click.command("compile")
def command() -> None:
    """Compile all kernels now, so that no first start has to.

    Run it after installing or upgrading. If you may write to the installation, the result serves
    all of its users.
    """
    from appearance_loc.kernel_cache import use_widest_folder

    folder = use_widest_folder()
    say(f"Compiling into {folder}, by mapping a simulated drive. This takes a minute or more.")

    from appearance_loc.evaluation.rehearsal import rehearse

    rehearse(progress_bar)
    say("All kernels are compiled.")
