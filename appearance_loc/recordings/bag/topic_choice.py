"""Which topics of a bag to read. Where several fit, the error lists options to paste."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence

from appearance_loc.errors import InputError
from appearance_loc.recordings.bag.contents import Topic, leaf
from appearance_loc.recordings.bag.messages import IMAGES, POSES, RAW_IMAGE, TF
from appearance_loc.recordings.bag.storage import topic_name
from appearance_loc.recordings.images.encoded import VIDEO_ADVICE, VIDEO_FORMAT
from appearance_loc.recordings.images.sources import from_message
from appearance_loc.settings.recording import RecordingSettings

OWN_DEBUG_IMAGES = "/localization/comparison"
DEPTH_NAME = re.compile(r"depth|disparity", re.IGNORECASE)
DEPTH_ENCODING = re.compile(r"16UC1|32FC1|64FC1|compressedDepth")
VIDEO_KIND = re.compile(r"FFMPEGPacket|CompressedVideo|theora|H264", re.IGNORECASE)
BACK_NAME = re.compile(r"back|rear", re.IGNORECASE)
MAX_LENS_ASPECT = 1.2  # width over height; ordinary front and rear cameras have 1.25 or more
MAX_LISTED = 12


def options(flag: str, values: Iterable[str]) -> str:
    return " or ".join(f"{flag} {shlex.quote(value)}" for value in list(values)[:MAX_LISTED])


def of_kind(topics: list[Topic], kinds: Sequence[str]) -> list[Topic]:
    return [topic for topic in topics if topic.kind in kinds and topic.sample is not None]


def named_topic(topics: list[Topic], kinds: Sequence[str], flag: str, name: str) -> Topic:
    """The topic that the user named. A relative name may lie in any one namespace."""
    usable, full = of_kind(topics, kinds), topic_name(name)
    for ending in (full, f"{full}/compressed"):
        found = [topic for topic in usable if topic.name == ending]
        if not found and not name.startswith("/"):
            found = [topic for topic in usable if topic.name.endswith(ending)]
        if len(found) == 1:
            return found[0]
    advice = f"; use {options(flag, (topic.name for topic in usable))}" if usable else ""
    raise InputError(f"no {' or '.join(map(leaf, kinds))} messages on {name}{advice}")


def image_topics(topics: list[Topic], settings: RecordingSettings) -> list[Topic]:
    """The camera's topic, or those of its front and its back lens."""
    name, back = settings.image_topic, None
    if settings.back_image_topic:
        back = named_topic(topics, IMAGES, "--back-image-topic", settings.back_image_topic)
    if name and of_kind(topics, IMAGES):
        found = [named_topic(topics, IMAGES, "--image-topic", name)]
    else:
        found = _cameras([topic for topic in topics if not back or _source(topic) != _source(back)])
    if len(found) > 1 and (back or not _are_lenses(found)):
        cause = f"choose with {options('--image-topic', (topic.name for topic in found))}"
        if len(found) == 2 and not back:
            first, second = (shlex.quote(topic.name) for topic in found)
            cause += f", or join two lenses with --image-topic {first} --back-image-topic {second}"
        raise InputError(f"several image topics; {cause}")
    if back and _source(back) == _source(found[0]):
        raise InputError(f"{back.name} cannot be both the front and the back lens")
    return [*found, back] if back else found


def _cameras(topics: list[Topic]) -> list[Topic]:
    """A topic for each camera, back lenses last. Depth and our own debug images are passed over."""
    images = of_kind(topics, IMAGES)
    video = [topic for topic in topics if _is_video(topic)]
    foreign = [
        topic for topic in images if OWN_DEBUG_IMAGES not in topic.name and not _is_video(topic)
    ]
    cameras = [topic for topic in foreign if not _is_depth(topic)]
    if video and not cameras:
        raise InputError(f"{video[0].name} is H.264 or similar video, {VIDEO_ADVICE}")
    # 16UC1 is nearly always depth, but some cameras do publish it.
    cameras = cameras or [topic for topic in foreign if not DEPTH_NAME.search(topic.name)]
    if not cameras:
        present = ", ".join(topic.name for topic in topics[:MAX_LISTED]) or "no messages at all"
        more = ", ..." if len(topics) > MAX_LISTED else ""
        raise InputError(f"no camera images (Image or CompressedImage); it has {present}{more}")
    # Of a topic and its compressed twin, the one with more images is sorted last, and stays.
    cameras.sort(key=lambda topic: (topic.count, topic.kind == RAW_IMAGE))
    best = {_source(topic): topic for topic in cameras}
    return sorted(best.values(), key=lambda topic: (bool(BACK_NAME.search(topic.name)), topic.name))


def _source(topic: Topic) -> str:
    return topic.name.removesuffix("/compressed")


def _are_lenses(cameras: list[Topic]) -> bool:
    """Whether they are named front and back, and shaped for a fisheye's circle."""
    if len(cameras) != 2:
        return False
    front, back = (_source(topic).lower() for topic in cameras)
    if front == back or BACK_NAME.sub("front", back) != front:
        return False
    try:
        (width, height), other = (from_message(topic.sample).size for topic in cameras)
    except InputError:
        return False
    return (width, height) == other and width <= MAX_LENS_ASPECT * height


def tf_topics(topics: list[Topic], camera: Topic) -> list[Topic]:
    """The tf of the camera's robot: that in its namespaces, or else the only one there is."""
    found = [topic for topic in of_kind(topics, [TF]) if leaf(topic.name) in ("tf", "tf_static")]
    own = [topic for topic in found if camera.name.startswith(f"{topic.namespace}/")]
    return found if len({topic.namespace for topic in found}) == 1 else own


def pose_topics(topics: list[Topic], camera: Topic) -> list[Topic]:
    """The topics that may follow the robot. Goals and initial poses do not."""
    found = [topic for topic in of_kind(topics, POSES) if topic.count > 1]
    found = [topic for topic in found if not re.search("goal|initial_?pose", topic.name)]
    robots = {topic.namespace for topic in found if topic.namespace and leaf(topic.name) == "odom"}
    own = {robot for robot in robots if camera.name.startswith(f"{robot}/")}
    others = tuple(f"{robot}/" for robot in robots - own) if own else ()
    return [topic for topic in found if not topic.name.startswith(others)]


def _is_video(topic: Topic) -> bool:
    label = getattr(topic.sample, "format", "")
    return bool(VIDEO_KIND.search(topic.kind) or VIDEO_FORMAT.search(label))


def _is_depth(topic: Topic) -> bool:
    encoding = topic.sample.encoding if topic.kind == RAW_IMAGE else topic.sample.format
    by_name = "mono16" in encoding and DEPTH_NAME.search(topic.name)
    return bool(by_name or DEPTH_ENCODING.search(encoding))
