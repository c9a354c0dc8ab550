"""Train the block classifier and write it into the package. The same data gives the same model.

    python benchmarks/train_classifier.py DATA_DIRECTORY... [--fold-models DIRECTORY]

It needs the `train` extra. --fold-models also writes one model for each fold of sites, trained without that fold,
for `extraction.py`.
"""

import copy
import random
import warnings
import zlib
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import lightgbm
import numpy as np
from lsearch.pipeline.extract.content import classifier
from lsearch.pipeline.extract.content.classifier import model
from lsearch.pipeline.extract.content.classifier.features import BlockFeatures, PageFacts
from lsearch.pipeline.extract.content.classifier.layout import Layout, Verdict
from lsearch.pipeline.extract.document import extract_document
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import bench
from block_labels import label_by_snippets, label_by_text
from corpus import FOLD_COUNT, Sample, load_samples

SEED = 1
VOCABULARY_FOLD_COUNT = 5
VOCABULARY_PENALTIES = {"names": 20, "path": 250, "text": 10, "heading": 100}
MIN_TOKEN_SITE_COUNT = 6
"""A rarer token would identify a site instead of a kind of block."""
HARD_COPY_WEIGHT = 0.4
MIN_ROW_WEIGHT = 0.5
"""Lighter rows are sampled at this weight, which halves the training time."""
TREE_COUNT = 240
TREE_PARAMETERS = {
    "objective": "cross_entropy",
    "learning_rate": 0.07,
    "max_depth": model.TREE_DEPTH,
    "num_leaves": 48,
    "extra_trees": True,
    "feature_fraction": 0.3,
    "min_sum_hessian_in_leaf": 30,
    "lambda_l2": 50,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": SEED,
    "verbose": -1,
}
NETWORK_COUNT = 4
NETWORK_ROW_COUNT = 200_000


@dataclass(frozen=True)
class TrainingPage:
    sample: Sample
    features: BlockFeatures
    labels: np.ndarray
    weights: np.ndarray


class LayoutRecordedError(Exception):
    """Ends an extraction where it would call the model."""


def collect_layouts(samples: list[Sample]) -> list[tuple[Sample, Layout, PageFacts]]:
    """Extract each sample up to the call of the model. Not every page reaches it."""
    layouts = []

    def record_layout(layout, facts):
        layouts.append((sample, layout, facts))
        raise LayoutRecordedError

    with mock.patch.multiple(classifier, BlockFeatures=record_layout, load_model=mock.DEFAULT):
        for sample in samples:
            with suppress(LayoutRecordedError):
                extract_document(sample.build_document(is_final=True))
    return layouts


def build_training_pages(layouts) -> list[TrainingPage]:
    """Rare page types weigh more, and sites with many pages less. Each page also gets a harder copy."""
    type_counts, site_counts = Counter(s.type for s, *_ in layouts), Counter(s.site for s, *_ in layouts)
    pages, generator = [], random.Random(SEED)
    for sample, layout, facts in layouts:
        if sample.truth:
            labels, weights = label_by_text(layout.blocks, sample.truth)
            weights *= (150 / type_counts[sample.type]) ** 0.7
        else:
            labels, weights = label_by_snippets(layout.blocks, sample.required_snippets, sample.junk_snippets)
        weights *= 400 / site_counts[sample.site] ** 0.3
        pages.append(TrainingPage(sample, BlockFeatures(layout, facts), labels, weights))
        hard_layout = hide_rule_evidence(layout, generator)
        pages.append(
            TrainingPage(sample, BlockFeatures(hard_layout, facts), labels, weights * HARD_COPY_WEIGHT)
        )
    return pages


def hide_rule_evidence(layout: Layout, generator: random.Random) -> Layout:
    """Return a copy in which the rules missed the boilerplate in and after the content, and it has no class names.

    The rules catch most teasers and sign-up boxes, so the model would otherwise see few that it has to recognize.
    """
    inside = [index for index, block in enumerate(layout.blocks) if block.verdict == Verdict.INSIDE] or [0]
    span = range(inside[0], min(inside[-1] + generator.randrange(60), len(layout.blocks)))
    missed = {index for index in span if layout.blocks[index].verdict != Verdict.INSIDE}
    is_scored = generator.random() < 0.6
    hard_layout = copy.copy(layout)
    hard_layout.blocks = [
        block._replace(verdict=Verdict.INSIDE, is_scored=is_scored and block.text_size > 2 * block.link_size)
        if index in missed
        else block
        for index, block in enumerate(layout.blocks)
    ]
    hard_layout.groups = [
        group._replace(names=frozenset(name for name in group.names if name[0] == "<"))
        if group.first_block in missed
        else group
        for group in layout.groups
    ]
    return hard_layout


def list_tokens(features: BlockFeatures, kind: str) -> list:
    """Return for each block the tokens whose weights `BlockFeatures.build_matrix` sums."""
    if kind in ("text", "heading"):
        indexes = features.positions if kind == "text" else features.section_starts
        return [features.stems[index] for index in indexes]
    names = [list(names) for names in features.names]
    for index in range(1, len(names) if kind == "path" else 0):
        names[index] += names[features.parents[index]]
    return [names[group] for group in features.own_groups]


def train_vocabularies(pages, kind, labels, weights, row_folds) -> list[dict[str, float]]:
    """Return for each fold the token weights of a linear model that did not see that fold."""
    token_lists, sites_by_token = [], defaultdict(set)
    for page in pages:
        token_lists += (page_tokens := list_tokens(page.features, kind))
        for token in set().union(*page_tokens):
            sites_by_token[token].add(page.sample.site)
    tokens = sorted(token for token, sites in sites_by_token.items() if len(sites) >= MIN_TOKEN_SITE_COUNT)
    columns = {token: index for index, token in enumerate(tokens)}
    rows = [sorted(columns[token] for token in row if token in columns) for row in token_lists]
    indexes = [index for row in rows for index in row]
    counts = sparse.csr_array((np.ones(len(indexes)), indexes, np.cumsum([0, *map(len, rows)])))
    # With the verdict and the size as inputs, the tokens learn only what those do not tell.
    verdicts = np.concatenate([page.features.verdicts for page in pages]).astype(int)
    sizes = np.concatenate([page.features.sizes for page in pages])
    matrix = sparse.hstack(
        [counts, 5 * np.column_stack([np.eye(len(Verdict))[verdicts], np.log1p(sizes) - 3])]
    )
    row_weights = np.sqrt(weights / (1 + sizes / 60) if kind == "text" else weights)
    vocabularies = []
    for fold in range(VOCABULARY_FOLD_COUNT):
        used = (row_folds != fold) & (weights > 0)
        regression = LogisticRegression(alpha=VOCABULARY_PENALTIES[kind], max_iter=60, tol=1e-3)
        regression.fit(matrix.tocsr()[used], labels[used] > 0.5, sample_weight=row_weights[used])
        vocabularies.append(dict(zip(tokens, regression.coef_[0].tolist(), strict=False)))
    return vocabularies


def train_trees(matrix, labels, weights, generator) -> dict[str, np.ndarray]:
    used = generator.random(len(weights)) < weights / MIN_ROW_WEIGHT
    dataset = lightgbm.Dataset(matrix[used], labels[used], weight=np.maximum(weights[used], MIN_ROW_WEIGHT))
    trees = lightgbm.train(TREE_PARAMETERS, dataset, TREE_COUNT).dump_model()["tree_info"]
    leaf_count = 2**model.TREE_DEPTH
    split_columns = np.zeros((len(trees), leaf_count), np.uint8)
    thresholds, leaf_values = np.zeros((2, len(trees), leaf_count), np.float32)

    def store_node(tree_index, position, node):
        """A leaf above the last level becomes a subtree of equal leaves."""
        if position >= leaf_count:
            leaf_values[tree_index, position - leaf_count] = node["leaf_value"]
            return
        split_columns[tree_index, position] = node.get("split_feature", 0)
        thresholds[tree_index, position] = node.get("threshold", 0)
        store_node(tree_index, 2 * position, node.get("left_child", node))
        store_node(tree_index, 2 * position + 1, node.get("right_child", node))

    for index, tree in enumerate(trees):
        store_node(index, 1, tree["tree_structure"])
    return {"split_columns": split_columns, "thresholds": thresholds, "leaf_values": leaf_values}


def train_networks(matrix, labels, weights, generator) -> dict[str, np.ndarray]:
    compressed = model.compress_range(matrix)
    arrays = {"means": compressed.mean(axis=0), "deviations": compressed.std(axis=0) + 1e-6}
    inputs, networks = model.standardize_columns(matrix, *arrays.values()), []
    for index in range(NETWORK_COUNT):
        rows = generator.choice(len(labels), NETWORK_ROW_COUNT, p=weights / weights.sum())
        network = MLPClassifier(
            (96, 32),
            alpha=0.3,
            batch_size=256,
            max_iter=1,
            learning_rate_init=0.002,
            random_state=SEED + index,
        )
        networks.append(network.fit(inputs[rows], generator.random(len(rows)) < labels[rows]))
    for index in range(model.NETWORK_LAYER_COUNT):
        arrays[f"weights_{index}"] = np.array([network.coefs_[index] for network in networks], np.float16)
        arrays[f"biases_{index}"] = np.array([network.intercepts_[index] for network in networks], np.float32)
    return arrays


def train_model(pages: list[TrainingPage], output_path: Path) -> None:
    """The trees and networks learn from token scores of unseen sites, which is what they meet in use."""
    labels, weights = np.concatenate([p.labels for p in pages]), np.concatenate([p.weights for p in pages])
    folds = [zlib.crc32(page.sample.site.encode()) % VOCABULARY_FOLD_COUNT for page in pages]
    row_folds = np.repeat(folds, [len(page.labels) for page in pages])
    by_kind = {k: train_vocabularies(pages, k, labels, weights, row_folds) for k in model.VOCABULARY_KINDS}
    matrix = np.vstack(
        [
            page.features.build_matrix({kind: vocabularies[fold] for kind, vocabularies in by_kind.items()})
            for page, fold in zip(pages, folds, strict=True)
        ]
    )
    generator = np.random.default_rng(SEED)
    arrays = train_trees(matrix, labels, weights, generator) | train_networks(
        matrix, labels, weights, generator
    )
    for kind, vocabularies in by_kind.items():
        arrays[f"{kind}_tokens"] = np.array(list(vocabularies[0]))
        arrays[f"{kind}_weights"] = np.mean([list(v.values()) for v in vocabularies], axis=0).astype(
            np.float16
        )
    np.savez_compressed(output_path, **arrays)
    print(f"{output_path}: {len(pages)} pages, {len(labels)} blocks, {output_path.stat().st_size} bytes")


def main() -> None:
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("data_directories", type=Path, nargs="+")
    parser.add_argument("--fold-models", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early is part of the regularization.
    threadpool_limits(1)
    samples = [sample for directory in sorted(args.data_directories) for sample in load_samples(directory)]
    pages = build_training_pages(collect_layouts(samples))
    train_model(pages, model.MODEL_PATH)
    for fold in range(FOLD_COUNT if args.fold_models else 0):
        args.fold_models.mkdir(parents=True, exist_ok=True)
        train_model([page for page in pages if page.sample.fold != fold], args.fold_models / f"{fold}.npz")


if __name__ == "__main__":
    main()
