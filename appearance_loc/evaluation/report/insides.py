"""What the map is made of: keyframes with their outliers, eigenimages and embeddings."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from appearance_loc.embedding import make_embedding
from appearance_loc.evaluation import drawing
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.spots import place
from appearance_loc.localization.estimate import tinted
from appearance_loc.map.map import Map
from appearance_loc.map.region import Region

SHOWN_REGIONS = 3
SHOWN_AXES = 3
SHOWN_KEYFRAMES = 6
STRIP_HEIGHT = 1.3  # inches, for a strip a third of the page wide, with its title


def keyframes(health: Health) -> Figure:
    """The keyframe with the most outliers in each stretch of the route."""
    stretches = np.array_split(np.arange(len(health.hidden)), SHOWN_KEYFRAMES)
    chosen = [each[health.hidden[each].argmax()] for each in stretches if len(each)]
    figure = drawing.new_figure(2 * STRIP_HEIGHT)
    for slot, number in enumerate(chosen, 1):
        keyframe = health.map.keyframes[number]
        title = f"at {place(health.keyframes[number])}: {health.hidden[number]:.0%} outliers"
        image = tinted(keyframe.view * health.map.calibration.mask, keyframe.outliers)
        drawing.show(figure.add_subplot(2, SHOWN_KEYFRAMES // 2, slot), image, title)
    return figure


def worst_frames(outcome: Outcome) -> Figure:
    figure = drawing.new_figure(2 * STRIP_HEIGHT)
    panels = figure.subplots(2, len(outcome.worst), squeeze=False).T
    for (above, below), (result, seen) in zip(panels, outcome.worst, strict=True):
        title = f"{result.error:.2f} m off, {result.estimate.status.value}"
        drawing.show(above, tinted(seen.live, seen.outliers), title)
        drawing.show(below, seen.reconstruction, "what the map expected")
    return figure


def eigenimages(map: Map) -> Figure:
    regions = _some_regions(map)
    figure = drawing.new_figure(0.9 * STRIP_HEIGHT * (1 + SHOWN_AXES))
    panels = figure.subplots(1 + SHOWN_AXES, SHOWN_REGIONS, squeeze=False).T
    for axes in panels.flat:
        axes.set_axis_off()
    for column, region in zip(panels, regions, strict=False):
        images = region.basis[..., 0].astype(np.float32)
        titles = [f"{_title(map, region)}: mean", *(f"axis {n + 1}" for n in range(SHOWN_AXES))]
        for axes, image, title in zip(column, images, titles, strict=False):
            limit = np.abs(image).max() + 1e-9
            axes.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="bicubic")
            axes.set_title(title, fontsize=9, loc="left")
    return figure


def embeddings(map: Map) -> Figure:
    figure = drawing.new_figure(5)
    for slot, region in enumerate(_some_regions(map), 1):
        positions = region.positions
        centred = positions - positions.mean(axis=0)
        colours = centred[:, np.ptp(centred, axis=0).argmax()]
        embedding = make_embedding(map.settings.embedding).fit(region.unit_space()[1], centred)
        floor = figure.add_subplot(2, SHOWN_REGIONS, slot)
        floor.scatter(positions[:, 0], positions[:, 1], 14, colours)
        floor.set_title(_title(map, region), fontsize=9, loc="left")
        drawing.frame_floor(floor, positions, 0.2)
        floor.locator_params(nbins=3)
        embedded = figure.add_subplot(2, SHOWN_REGIONS, SHOWN_REGIONS + slot, xticks=[], yticks=[])
        embedded.scatter(embedding.embedding_[:, 0], embedding.embedding_[:, 1], 14, colours)
        embedded.set_aspect("equal", "datalim")
        drawing.tidy(embedded, "first axis", "second axis")
    return figure


def _some_regions(map: Map) -> list[Region]:
    numbers = np.linspace(0, len(map.regions) - 1, SHOWN_REGIONS).astype(int)
    return [map.regions[number] for number in np.unique(numbers)]


def _title(map: Map, region: Region) -> str:
    return f"around {place(region.positions.mean(axis=0))}"
