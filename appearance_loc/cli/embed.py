"""`appearance-loc embed`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from appearance_loc.cli.options import PATH, given_files, progress_bar, say, with_settings
from appearance_loc.papers.embeddings import COMPUTED, DEFAULT_MODEL
from appearance_loc.settings import Settings

if TYPE_CHECKING:
    from appearance_loc.papers.embeddings.comparison import Result


@click.command("embed")
@click.argument("recording", type=PATH)
@click.option(
    "--descriptors",
    default=COMPUTED[0],
    show_default=True,
    metavar="|".join([*COMPUTED, "FILE.npy"]),
    help="What stands for a frame: its pixels, the map's edge descriptor, VLAD over DINOv2 "
    "features (needs the `descriptors` extra), or a row of your own array.",
)
@click.option(
    "--model",
    default=DEFAULT_MODEL,
    show_default=True,
    help="For vlad: a DINOv2 model on the Hugging Face hub, or a folder that holds one.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option(
    "--plot",
    type=PATH,
    metavar="FILE",
    help="Draw the embeddings into this .png, .svg or .pdf file.",
)
@with_settings("camera", "recording")
def command(
    recording: Path,
    descriptors: str,
    model: str,
    as_json: bool,
    plot: Path | None,
    settings: Settings,
) -> None:
    """Compare how well PCA, MDS, LLE and Isomap recover where frames were taken.

    Each method embeds the frames of RECORDING without their positions. Its result is aligned
    linearly and correlated with them, once for each axis of motion.
    """
    from appearance_loc.cli.outputs import check_outputs
    from appearance_loc.papers.embeddings.comparison import compare
    from appearance_loc.papers.embeddings.plot import plot_kind, save_plot
    from appearance_loc.papers.embeddings.samples import collect_samples
    from appearance_loc.recordings import open_recording

    drive = open_recording(recording, settings.recording, need_poses=True)
    if plot:
        inputs = [recording, *given_files(settings)]
        inputs += [] if descriptors in COMPUTED else [Path(descriptors)]
        check_outputs({plot: plot_kind(plot)}, inputs, [drive])
    samples = collect_samples(drive, descriptors, settings.camera, model, progress_bar)
    results = compare(samples.vectors, samples.motion)
    if plot:
        save_plot(plot, samples.motion, results)
    if as_json:
        click.echo(samples.summary, err=True)
        say(json.dumps({name: each.to_dict() for name, each in results.items()}, indent=2), plot)
    else:
        say(f"{samples.summary}\n{_table(results)}", plot)


def _table(results: dict[str, Result]) -> str:
    axes = "x, y" if len(results["pca"].correlation) == 2 else "line"
    rows = [("method", f"correlation ({axes})", "seconds", "pruned by poses", "links cut, added")]
    for name, result in results.items():
        repairs = ", ".join(map(str, result.repairs))
        seconds = f"{result.seconds:.3f}"
        rows.append((name, _figures(result.correlation), seconds, _figures(result.pruned), repairs))
    return "\n".join("{:<8}{:<20}{:<9}{:<17}{}".format(*row).rstrip() for row in rows)


def _figures(values: list[float]) -> str:
    return ", ".join(f"{value:.3f}" for value in values)
