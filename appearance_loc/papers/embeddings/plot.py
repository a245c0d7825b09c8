"""The four embeddings beside the true positions, as in the 2022 paper's figure 6."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.files import Kind, is_stream, png_signature, starts_like, written_atomically
from appearance_loc.papers.embeddings.comparison import Result

CREATOR = "appearance-loc embed"
HEADING = "Embedded without positions, then aligned linearly; correlation for each axis"
# A paper that includes a plot also holds its creator's name, but does not start as Matplotlib's.
SIGNATURES = {
    ".png": png_signature(CREATOR, (1320, 363), (1650, 363)),
    ".svg": rb"<\?xml [^>]*>\s*<!DOCTYPE svg.*" + HEADING.encode(),
    ".pdf": rb"%PDF-1.4\n%\xac\xdc \xab\xba.*"
    rb"(/Creator \(" + CREATOR.encode() + rb"|/MediaBox \[ 0 0 (864|1080) 237.6 )",
}
TITLES = {"pca": "PCA", "mds": "MDS", "lle": "LLE", "isomap": "Isomap"}
PANEL_INCHES = 3.0


def plot_kind(path: Path) -> Kind:
    return Kind("a plot of embeddings", starts_like(SIGNATURES[_suffix(path)]))


def save_plot(path: Path, motion: Floats, results: dict[str, Result]) -> None:
    """A frame has the same colour in every panel."""
    panels = [("True positions", motion)] if motion.shape[1] == 2 else []
    for name, result in results.items():
        figures = ", ".join(f"{value:.3f}" for value in result.correlation)
        panels.append((f"{TITLES[name]}: {figures}", result.aligned))
    figure = Figure((PANEL_INCHES * len(panels), 1.1 * PANEL_INCHES), constrained_layout=True)
    row = figure.subplots(1, len(panels), sharex=True, sharey=True)
    for axes, (title, places) in zip(row, panels, strict=True):
        axes.set_title(title)
        _draw(axes, motion, places)
        axes.label_outer()
    figure.suptitle(HEADING)
    with written_atomically(path) as draft:
        figure.savefig(draft, format=_suffix(path)[1:], dpi=110, metadata={"Creator": CREATOR})


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower() or (".png" if is_stream(path) else "")
    if suffix not in SIGNATURES:
        raise InputError(f"cannot write {path}: a plot is one of {', '.join(SIGNATURES)}")
    return suffix


def _draw(axes: Axes, motion: Floats, places: Floats) -> None:
    shares = (motion - motion.min(axis=0)) / np.ptp(motion, axis=0)
    if motion.shape[1] == 1:
        axes.plot(motion[:, 0], motion[:, 0], color="0.8", linewidth=1, zorder=0)
        axes.scatter(motion[:, 0], places[:, 0], s=8, c=shares[:, 0])
        axes.set(xlabel="true distance (m)", ylabel="embedded (m)")
    else:
        colours = 0.9 * np.column_stack([shares, 1 - shares[:, 0]])
        axes.scatter(places[:, 0], places[:, 1], s=12, c=colours)
        axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
