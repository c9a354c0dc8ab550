"""The trained model: token weights, then the average of boosted trees and small neural networks."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .features import BlockFeatures, Floats, Indexes

MODEL_PATH = Path(__file__).with_name("model.npz")
"""`benchmarks/train_classifier.py` writes this file."""
VOCABULARY_KINDS = ("names", "path", "text", "heading")
TREE_DEPTH = 6
NETWORK_LAYER_COUNT = 3
_TREE_SHARE = 0.6
_MAX_DEVIATION = 4


class BlockModel:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.vocabularies: dict[str, dict[str, float]] = {
            kind: dict(
                zip(arrays[f"{kind}_tokens"].tolist(), arrays[f"{kind}_weights"].tolist(), strict=True)
            )
            for kind in VOCABULARY_KINDS
        }
        # Each tree is a complete binary tree in an array: the children of node n are 2n and 2n + 1.
        self._split_columns = arrays["split_columns"].astype(np.intp)
        self._thresholds = arrays["thresholds"]
        self._leaf_values = arrays["leaf_values"]
        self._means, self._deviations = arrays["means"], arrays["deviations"]
        self._layers = [
            (arrays[f"weights_{index}"].astype(np.float32), arrays[f"biases_{index}"][:, None])
            for index in range(NETWORK_LAYER_COUNT)
        ]

    def predict_probabilities(self, features: BlockFeatures) -> Floats:
        """Return for each block the probability that it is content."""
        matrix = features.build_matrix(self.vocabularies)
        return _TREE_SHARE * self._run_trees(matrix) + (1 - _TREE_SHARE) * self._run_networks(matrix)

    def _run_trees(self, matrix: Floats) -> Floats:
        tree_count, leaf_count = len(self._leaf_values), 1 << TREE_DEPTH
        tree_offsets: Indexes = np.arange(0, tree_count * leaf_count, leaf_count)
        row_offsets: Indexes = np.arange(0, matrix.size, matrix.size // len(matrix)).reshape(-1, 1)
        nodes: Indexes = np.ones(1, np.intp)
        for _ in range(TREE_DEPTH):
            indexes = tree_offsets + nodes
            values = matrix.take(row_offsets + self._split_columns.take(indexes))
            nodes = 2 * nodes + (values > self._thresholds.take(indexes))
        return _apply_sigmoid(self._leaf_values.take(tree_offsets + nodes - leaf_count).sum(axis=1))

    def _run_networks(self, matrix: Floats) -> Floats:
        values = standardize_columns(matrix, self._means, self._deviations)
        for index, (weights, biases) in enumerate(self._layers):
            values = (np.maximum(values, 0) if index else values) @ weights + biases
        return _apply_sigmoid(values).mean(axis=0)[:, 0]


def compress_range(matrix: Floats) -> Floats:
    return np.copysign(np.log1p(np.abs(matrix)), matrix)


def standardize_columns(matrix: Floats, means: Floats, deviations: Floats) -> Floats:
    return np.clip((compress_range(matrix) - means) / deviations, -_MAX_DEVIATION, _MAX_DEVIATION)


def _apply_sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(values / 2)


@cache
def load_model() -> BlockModel:
    with np.load(MODEL_PATH) as arrays:
        return BlockModel(arrays)
