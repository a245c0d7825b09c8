import cv2
import pytest
from camera_scenes import BUILDING, calibrated, rendered, weaving_frames
from click.testing import CliRunner

from appearance_loc.cli.main import main
from appearance_loc.evaluation.simulation import routes
from appearance_loc.geometry import Pose
from appearance_loc.panorama.grid import STRIP
from appearance_loc.settings.file import read_settings_file
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive

pytestmark = pytest.mark.slow


def saved(drive, folder, columns="x,y,yaw"):
    folder.mkdir()
    rows = [f"image,stamp,{columns}"]
    for frame in drive.frames():
        cv2.imwrite(str(folder / frame.name), frame.image.pixels)
        rows.append(",".join(map(str, (frame.name, frame.stamp, *frame.pose))))
    (folder / "poses.csv").write_text("\n".join(rows))
    return folder


def run(*arguments):
    return CliRunner().invoke(main, ["camera", *map(str, arguments)])


@pytest.mark.parametrize("conversion", [convert.chained(), convert.ring(), convert.dual_fisheye()])
def test_the_written_settings_give_the_same_camera(tmp_path, conversion):
    drive = ConvertedDrive(weaving_frames()[:50], convert.turned(30), convert.mirrored, conversion)
    result = run(saved(drive, tmp_path / "drive"), "-o", tmp_path / "robot.yaml")
    assert result.exit_code == 0
    assert "Mirrored: yes" in result.output
    assert cv2.imread(str(tmp_path / "robot.png")).std() > 10
    values = read_settings_file(tmp_path / "robot.yaml")
    assert values["mount_yaw"] == pytest.approx(30, abs=1)
    # Three frames tell nothing, so all of this comes from the file.
    again = calibrated(ConvertedDrive(list(drive.frames())[:3]), **values).camera
    found = calibrated(drive).camera
    (expected, seen), (pixels, _) = (each.pixels(STRIP.directions()) for each in (found, again))
    assert abs(pixels - expected)[seen].mean() < 1.5


def test_odometry_tells_the_hand_and_the_mount(tmp_path):
    drive = ConvertedDrive(weaving_frames()[:50], convert.turned(30), convert.mirrored)
    folder = saved(drive, tmp_path / "drive", "odom_x,odom_y,odom_yaw")
    assert "Mirrored: yes" in run(folder, "-o", tmp_path).output
    assert read_settings_file(tmp_path / "camera.yaml")["mount_yaw"] == pytest.approx(30, abs=1)


def test_a_tilt_and_a_lever_arm_are_written_and_read_back(tmp_path):
    frames = rendered(
        routes.repeat(BUILDING, step=0.1)[:50],
        mount=Pose(0.2),
        lean=(0, 8),
        pivot_at_camera=True,
        width=384,
    )
    assert run(saved(ConvertedDrive(frames), tmp_path / "drive"), "-o", tmp_path).exit_code == 0
    again = calibrated(ConvertedDrive(frames[:3]), **read_settings_file(tmp_path / "camera.yaml"))
    assert again.camera.up == pytest.approx((-0.139, 0, 0.99), abs=0.01)
    assert again.mount == pytest.approx((0.2, 0, 0), abs=0.02)


def test_an_edited_file_is_kept_and_obeyed(tmp_path):
    folder, path = saved(ConvertedDrive(weaving_frames()[:3]), tmp_path / "d"), tmp_path / "c.yaml"
    path.write_text("mirrored: true  # mine\n")
    assert "Mirrored: yes, as set" in run(folder, "--config", path, "-o", path).output
    assert path.read_text() == "mirrored: true  # mine\n"
    new = tmp_path / "new.yaml"
    run(folder, "-o", new)
    run(folder, "--config", path, "-o", new, "--force")
    values = read_settings_file(new)
    assert (values["mirrored"], values["camera_delay"]) == (True, None)


def test_a_narrow_camera_leaves_one_line_and_no_files(tmp_path):
    folder = saved(ConvertedDrive(weaving_frames()[::10], convert.pinhole()), tmp_path / "drive")
    result = run(folder, "-o", tmp_path)
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert list(tmp_path.iterdir()) == [folder]
