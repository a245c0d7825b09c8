"""The experiments of Skočaj, Bischof and Leonardis (2002)."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from sklearn.decomposition import PCA

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes
from appearance_loc.papers.background.export import write_backgrounds
from appearance_loc.recordings import open_recording
from appearance_loc.subspace import MissingPixelPCA, RobustPCA

SEEDS, SINE_SEEDS = range(5), range(20)
SIDE, SQUARE, PANORAMAS = 100, 20, 30
PERSON = 15  # grey levels between a frame and the empty room


def sines(count):
    """(count, 100) shifted copies of one period."""
    phases = np.linspace(0, 2 * np.pi, count, endpoint=False)[:, None]
    return np.sin(np.linspace(0, 2 * np.pi, 100, endpoint=False) + phases)


def reconstruction(estimator, images):
    return estimator.inverse_transform(estimator.fit_transform(images))


def figure_1(seed, m_step):
    """The largest error over 10 sines, of which 20% is missing."""
    truth = sines(10)
    holed = np.where(np.random.default_rng(seed).random(truth.shape) < 0.2, np.nan, truth)
    estimator = MissingPixelPCA(2, m_step=m_step, max_iter=100_000)
    return np.abs(reconstruction(estimator, holed) - truth).max()


def figure_2(seed, estimator):
    """The root mean square error over 40 sines, of which 20% is noise."""
    truth, random = sines(40), np.random.default_rng(seed)
    noisy = np.where(random.random(truth.shape) < 0.2, random.uniform(-1, 1, truth.shape), truth)
    return np.sqrt(np.mean(np.square(reconstruction(estimator, noisy) - truth)))


def shadowed_panoramas(seed):
    """Table 1's (30, 10000) images without and with their squares, and where those are."""
    building, random = Building(seed, rooms=1), np.random.default_rng(seed)
    standing = routes.line(building, length=0, frames=PANORAMAS)
    views = [f.image.grey() for f in SimulatedDrive(building, standing, width=256, tilt=0).frames()]
    scene = np.array([cv2.resize(v, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for v in views])
    time = np.linspace(0, 1, PANORAMAS)[:, None, None]
    cloud = np.exp(-0.5 * np.square((np.arange(SIDE) - SIDE * time) / (SIDE / 10)))
    clean = scene * (0.6 + 0.4 * time) * (1 - 0.5 * cloud)
    spoilt, squares = clean.copy(), np.zeros(clean.shape, bool)
    for image, square in zip(spoilt, squares, strict=True):
        top, left = random.integers(0, SIDE - SQUARE, 2)
        square[top : top + SQUARE, left : left + SQUARE] = True
        image[square] = random.uniform(0, 255)
    return (each.reshape(PANORAMAS, -1) for each in (clean, spoilt, squares))


def table_1(seed):
    """For each row of the table: absolute error in inliers and outliers, then squared error."""
    clean, spoilt, squares = shadowed_panoramas(seed)
    as_published = RobustPCA(8, start="pca", m_step="least_squares", smoothness=1)
    rows = {
        "PCA on clean data": (PCA(8, svd_solver="full"), clean),
        "PCA, 1 axis": (PCA(1, svd_solver="full"), spoilt),
        "PCA": (PCA(8, svd_solver="full"), spoilt),
        "robust PCA, the paper's start": (as_published, spoilt),
        "robust PCA": (RobustPCA(8), spoilt),
    }
    errors = {name: np.abs(reconstruction(*row) - spoilt) for name, row in rows.items()}
    return {
        name: np.array(
            [np.mean(error[at] ** power) for power in (1, 2) for at in (~squares, squares)]
        )
        for name, error in errors.items()
    }


def dwell_errors(busy, empty):
    """Grey levels from the empty room, on the background and behind people: ours, then PCA's."""
    frames, truth = _greys(busy.glob("*.jpg")), _greys(empty.glob("*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        write_backgrounds(open_recording(busy), Path(folder), axes=8)
        ours = _greys(Path(folder).glob("*[0-9].png"))
    people = np.abs(frames - truth) > PERSON
    plain = reconstruction(PCA(8, svd_solver="full"), frames)
    return np.array(
        [[np.abs(each - truth)[at].mean() for at in (~people, people)] for each in (ours, plain)]
    )


def _greys(paths):
    pictures = [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY) for path in sorted(paths)]
    return np.float32(pictures).reshape(len(pictures), -1)


def report(check, data):
    print(f"Figure 1: the largest error in {len(SINE_SEEDS)} trials")
    for m_step in ("fill_in", "least_squares"):
        check(f"Fig. 1, {m_step}", max(figure_1(seed, m_step) for seed in SINE_SEEDS), most=1e-10)
    plain = np.median([figure_2(seed, PCA(2)) for seed in SINE_SEEDS])
    print(f"\nFigure 2: root mean square error in {len(SINE_SEEDS)} trials; PCA's is {plain:.2f}")
    for start, threshold in (("pca", "global"), ("pca", "local"), ("median", "local")):
        robust = RobustPCA(2, start=start, threshold=threshold)
        errors = np.array([figure_2(seed, robust) for seed in SINE_SEEDS])
        check(f"Fig. 2, {start} start, {threshold}, median", np.median(errors), most=1e-9)
        print(f"         {np.sum(errors < 1e-4)} trials under 1e-4, the worst {errors.max():.2g}")
    _report_table_1(check)
    _report_dwell(check, data / "house")


def _report_table_1(check):
    tables = [table_1(seed) for seed in SEEDS]
    print(f"\nTable 1, rendered, mean of {len(SEEDS)} rooms: absolute, squared (inliers, outliers)")
    for name in tables[0]:
        means = np.mean([table[name] for table in tables], axis=0)
        print(f"  {name:<30}" + "".join(f"{value:9.2f}" for value in means))
    gains = np.min([table["PCA"] / table["robust PCA"] for table in tables], axis=0)
    gaps = np.max([abs(t["robust PCA"] / t["PCA on clean data"] - 1) for t in tables], axis=0)
    for kind, column in (("absolute", 0), ("squared", 2)):
        check(f"worst room, {kind} inlier error, PCA over robust", gains[column], least=21 / 6)
        check(f"worst room, {kind} outlier error, share off clean", gaps[column + 1], most=0.1)


def _report_dwell(check, house):
    if not (house / "dwell").exists():
        print(f"\nSkipped `background`: there is no {house / 'dwell'}")
        return
    ours, plain = dwell_errors(house / "dwell", house / "dwell-empty")
    print("\n`background` on house/dwell, rendered: grey levels on the background, behind people")
    print(f"  ours {ours[0]:.2f}, {ours[1]:.2f}; PCA {plain[0]:.2f}, {plain[1]:.2f}")
    check("times closer on the background", plain[0] / ours[0], least=4)
    check("times closer behind people", plain[1] / ours[1], least=8)
