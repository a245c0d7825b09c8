"""The camera and how it is mounted."""

from dataclasses import dataclass

from appearance_loc.settings.schema import setting

MODELS = ("equirectangular", "strip", "mirror", "fisheye", "dual_fisheye")
LAMP_BANDS = ("absent", "rows", "columns", "lens_rows", "stitched_rows", "stitched_columns")


@dataclass(frozen=True)
class CameraSettings:
    """What is left at None is worked out from the mapping drive. What is set is never changed."""

    camera_model: str | None = setting(
        None, "The kind of picture. `fisheye` is a single lens that looks up.", choices=MODELS
    )
    image_size: tuple[int, int] | None = setting(
        None,
        "The width and height that settings in pixels refer to. By default, the recording's.",
        minimum=8,
        maximum=100_000,
    )
    calibration_file: str | None = setting(
        None, "OCamCalib's calib_results.txt or Kalibr's camchain YAML, for a mirror or a fisheye."
    )
    ring_centre: tuple[float, float] | None = setting(
        None, "Column and row of a mirror's or fisheye's centre.", minimum=0, maximum=100_000
    )
    ring_radii: tuple[float, float] | None = setting(
        None, "The inner and outer radius of its picture, in pixels.", minimum=0, maximum=100_000
    )
    elevations: tuple[float, ...] | None = setting(
        None,
        "Degrees above the horizon at two or more even steps from a strip's top edge to its"
        " bottom edge, or from a ring's inner radius to its outer.",
        minimum=-135,
        maximum=135,
    )
    lens_circles: tuple[float, float, float, float, float, float] | None = setting(
        None,
        "Dual fisheye: column, row and radius of the front lens's circle, then of the back one's.",
        minimum=0,
        maximum=100_000,
    )
    lens_turns: tuple[float, float] | None = setting(
        None,
        "Dual fisheye: degrees by which each lens's picture is turned clockwise.",
        minimum=-360,
        maximum=360,
    )
    field_of_view: float | None = setting(
        None, "Dual fisheye: degrees across one lens's circle.", minimum=150, maximum=250
    )
    lens_bend: float | None = setting(
        None,
        "Dual fisheye: 0 for equidistant lenses, about 0.15 for equisolid ones.",
        minimum=-0.4,
        maximum=0.4,
    )
    mirrored: bool | None = setting(None, "Whether the picture is a mirror image.")
    upside_down: bool | None = setting(
        None,
        "Whether the camera hangs upside down. A picture that is only flipped top to bottom is"
        " both upside down and mirrored.",
    )
    camera_up: tuple[float, float, float] | None = setting(
        None,
        "The vertical, for a camera that is tilted or lies on its side: its parts towards the"
        " unlevelled panorama's centre, left and top. Upright is [0, 0, 1].",
        minimum=-10,
        maximum=10,
    )
    mount_position: tuple[float, float] | None = setting(
        None,
        "Metres ahead of the robot's base and to its left, for a camera that tf does not place.",
        minimum=-10,
        maximum=10,
    )
    mount_yaw: float | None = setting(
        None,
        "Degrees from the robot's +x, counter-clockwise, to where the panorama's centre looks.",
        minimum=-360,
        maximum=360,
    )
    camera_delay: float | None = setting(
        None, "Seconds by which images are stamped late.", minimum=-10, maximum=10
    )
    lamp_bands: str | None = setting(
        None,
        "The lines along which the bands of flickering lamps are taken out: the picture's, each"
        " lens's of a dual fisheye, or those of the two lenses that a panorama was stitched from.",
        choices=LAMP_BANDS,
    )
    mask_file: str | None = setting(
        None, "A picture in the shape of the camera's, black where the robot is, else white."
    )
    check_poses: bool = setting(
        True,
        "Refuse poses that the images cannot mend. If false, they are only reported.",
    )
