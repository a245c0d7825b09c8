"""VLAD over DINOv2 patch features, in the place of the 2022 paper's NetVLAD.

It is not NetVLAD: the network was not trained to recognize places, and the vocabulary comes from
the recording at hand. Only `PatchModel` needs the `descriptors` extra.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError

INPUT_SIZE = (364, 112)  # 26 x 8 patches of 14 pixels, in about the strip's proportions
CHANNEL_MEANS, CHANNEL_SIGMAS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # as in training
WORDS = 16
VOCABULARY_PATCHES = 20_000


class PatchModel:
    """A pretrained DINOv2, by its name on the Hugging Face hub or from a folder."""

    def __init__(self, name: str) -> None:
        try:
            import torch
            from transformers import Dinov2Model
        except ModuleNotFoundError as error:
            raise InputError(
                f"vlad needs {error.name}: in the source folder, pip install '.[descriptors]'"
            ) from error
        try:
            network, report = Dinov2Model.from_pretrained(
                name, use_safetensors=True, output_loading_info=True
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot load {name}: {str(error).splitlines()[0]}") from error
        if report["missing_keys"]:
            raise InputError(f"{name} is not a DINOv2 model")
        self._network, self._torch = network.eval(), torch

    def features(self, strip: Floats) -> Floats:
        """(patches, width) float16 features of a grey strip with values from 0 to 255."""
        grey = cv2.resize(strip, INPUT_SIZE)[..., None] / 255
        colours = np.moveaxis((grey - CHANNEL_MEANS) / CHANNEL_SIGMAS, 2, 0).astype(np.float32)
        with self._torch.inference_mode():
            tokens = self._network(self._torch.from_numpy(colours[None])).last_hidden_state
        return tokens[0, 1:].numpy().astype(np.float16)  # the first token is no patch


def vlad(frames: Sequence[Floats], seed: int = 0) -> Floats:
    """(n, WORDS * width) unit vectors: for each word, how a frame's patches deviate from it."""
    from sklearn.cluster import KMeans

    random, each = np.random.default_rng(seed), VOCABULARY_PATCHES // len(frames)
    sample = np.concatenate([_unit(random.permutation(patches)[:each]) for patches in frames])
    words = KMeans(WORDS, n_init=1, random_state=seed).fit(sample).cluster_centers_
    return np.array([_aggregated(_unit(patches), words) for patches in frames])


def _aggregated(patches: Floats, words: Floats) -> Floats:
    nearest = (patches @ words.T - np.square(words).sum(axis=1) / 2).argmax(axis=1)
    deviations = np.zeros_like(words)
    np.add.at(deviations, nearest, patches - words[nearest])
    # Each word counts the same, so that a large plain wall does not drown out the rest.
    return _unit(_unit(deviations).ravel())


def _unit(vectors: Floats) -> Floats:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
