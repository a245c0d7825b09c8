"""What a command needs of a recording, beside its images."""

from enum import Enum, auto


class Need(Enum):
    """Where it is missing or ambiguous, opening the recording raises an InputError."""

    NOTHING = auto()
    WHAT_IT_HAS = auto()  # nothing either, but poses that cannot be used are reported
    MOTION = auto()  # poses, odometry or known positions, to map from
    POSES = auto()
