"""How frames are placed in a map."""

from dataclasses import dataclass

from appearance_loc.settings.schema import setting


@dataclass(frozen=True)
class LocalizationSettings:
    """Localizing. The three switches serve to measure what each step brings."""

    hypothesize_and_test: bool = setting(
        True, "Find coefficients robustly. If false, project the whole frame, people and all."
    )
    interpolation: bool = setting(
        True, "Interpolate the pose in the embedding. If false, take the best keyframe's."
    )
    parallax: bool = setting(
        True, "Refine the position by parallax. If false, it is the interpolated one."
    )
    odometry_drift: float = setting(
        0.1,
        "Standard error of odometry, as a share of the distance driven and the angle turned.",
        minimum=0.001,
        maximum=1.0,
    )
    max_speed: float = setting(
        1.5,
        "The robot's top speed in m/s. Bounds the search between frames without odometry.",
        minimum=0.05,
        maximum=20.0,
    )
