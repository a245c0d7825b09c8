"""The experiments of Luengo, Jaenal, Moreno and Gonzalez-Jimenez (2022)."""

import numpy as np

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes
from appearance_loc.papers.embeddings.comparison import compare
from appearance_loc.papers.embeddings.samples import collect_samples
from appearance_loc.recordings import open_recording
from appearance_loc.settings.camera import CameraSettings

THROUGH_ROOMS = "through all rooms, against the distance driven"


def set_ups(data):
    """Each drive's name, the drive, and the least correlations that Isomap must reach on it."""
    building = Building(0, rooms=5)
    for room in range(3):
        line = routes.line(building, room)
        yield f"line in room {room + 1}", SimulatedDrive(building, line, width=256), [0.99]
    yield "grid", SimulatedDrive(building, routes.grid(building), width=256), [0.97, 0.91]
    yield THROUGH_ROOMS, SimulatedDrive(building, routes.tour(building), width=256), []
    for name, targets in (("house/grid", [0.93, 0.93]), ("house/tour", []), ("sussex/teach", [])):
        if (data / name).exists():
            yield name, open_recording(data / name, need_poses=True), targets
        else:
            print(f"Skipped {name}: it is not in {data}")


def report(check, data, descriptors):
    """Targets are held only against embeddings in which no position took part."""
    print(f"\nEmbeddings of {descriptors} descriptors; all rendered but sussex")
    for name, drive, targets in set_ups(data):
        if descriptors == "vlad" and not targets:
            continue  # the network is slow
        samples = collect_samples(drive, descriptors, CameraSettings())
        motion = _driven(samples.motion) if name == THROUGH_ROOMS else samples.motion
        results = compare(samples.vectors, motion)
        print(f"{name}: {samples.summary}")
        for method, result in results.items():
            pruned = f"  pruned by poses {_figures(result.pruned)}" if result.pruned else ""
            print(f"  {method:<7}{_figures(result.correlation)}  {result.seconds:.3f} s{pruned}")
        for axis, target in enumerate(targets if check else []):
            check(
                f"Isomap, {name}, {'xy'[axis]}", results["isomap"].correlation[axis], least=target
            )


def _driven(places):
    return np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1).cumsum()[:, None]


def _figures(values):
    return ", ".join(f"{value:.3f}" for value in values)
