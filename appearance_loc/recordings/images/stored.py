"""A recording's images, which stay on disk until they are used."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache, partial

from appearance_loc.camera.unwrap import same_shape
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Image
from appearance_loc.recordings.images.sources import StoredImage

SAMPLED_SIZES = 16
MAX_NAMED = 10  # odd images that get a warning each

log = logging.getLogger(__name__)


class StoredImages:
    """Images by number. One of another shape than most, such as a screenshot, is unreadable.

    Args:
        fetch: Loads an image.
        name: What messages call an image.
    """

    def __init__(
        self, count: int, fetch: Callable[[int], Image], name: Callable[[int], object]
    ) -> None:
        self._count, self._fetch, self._name = count, fetch, name
        self._named: set[int] = set()
        self._latest = lru_cache(1)(self._checked)  # Its size and its pixels are asked for in turn.

    def __getitem__(self, number: int) -> Image:
        return StoredImage(partial(self._latest, number))

    @cached_property
    def _usual_size(self) -> tuple[int, int] | None:
        """The commonest width and height in an even sample; None if none of it can be read."""
        sizes: Counter[tuple[int, int]] = Counter()
        for number in range(0, self._count, self._count // SAMPLED_SIZES + 1):
            with suppress(InputError):
                sizes[self._fetch(number).size] += 1
        return max(sizes, key=sizes.__getitem__, default=None)

    def _checked(self, number: int) -> Image:
        image = self._fetch(number)
        try:
            size = image.size
        except InputError as error:
            if isinstance(error, UnreadableImageError):
                raise
            raise InputError(f"{self._name(number)}: {error}") from error
        usual = self._usual_size
        if usual is None or same_shape(size, usual):
            return image
        cause = "it is {}x{}, but most images of its recording are {}x{}".format(*size, *usual)
        if number not in self._named and len(self._named) < MAX_NAMED:
            self._named.add(number)
            log.warning("skipping %s: %s", self._name(number), cause)
        raise UnreadableImageError(cause)
