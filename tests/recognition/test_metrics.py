import numpy as np
import polars as pl
import pytest
from PIL import Image

from lb_plugins.recognition.metrics import per_class, summary, write_metrics

CLASSES = ["lying", "walking", "$rare$", "absent"]
TRUTH = np.array([0, 0, 0, 1, 1, 2])
SCORES = np.array(
    [
        [0.9, 0.1, 0.0, 0],
        [0.6, 0.3, 0.1, 0],
        [0.3, 0.7, 0.0, 0],
        [0.2, 0.8, 0.0, 0],
        [0.4, 0.6, 0.0, 0],
        [0.1, 0.5, 0.4, 0],
    ]
)


@pytest.mark.parametrize(
    ("column", "by_hand"),
    [
        ("clips", [3, 2, 1, 0]),
        ("accuracy", [5 / 6, 4 / 6, 5 / 6, 1]),
        ("precision", [1, 2 / 4, None, None]),
        ("recall", [2 / 3, 1, 0, None]),
        ("specificity", [1, 2 / 4, 1, 1]),
        ("f1", [4 / 5, 4 / 6, 0, None]),
        ("roc_auc", [8 / 9, 7 / 8, 1, None]),
        ("average_precision", [(1 + 1 + 3 / 4) / 3, (1 + 2 / 3) / 2, 1, None]),
    ],
)
def test_each_class_against_the_rest(column, by_hand):
    assert per_class(TRUTH, SCORES, CLASSES)[column].to_list() == pytest.approx(by_hand)


def test_means_leave_out_only_the_absent_class():
    by_hand = {"mean_class_accuracy": 5 / 9, "precision": 1 / 2, "specificity": 5 / 6, "f1": 22 / 45}
    assert summary(TRUTH, SCORES, CLASSES) == pytest.approx({"accuracy": 4 / 6, **by_hand})


def test_files_have_a_row_per_true_class_and_three_plots(tmp_path):
    write_metrics(TRUTH, SCORES, CLASSES, tmp_path)
    rows = [("lying", 2, 1, 0, 0), ("walking", 0, 2, 0, 0), ("$rare$", 0, 1, 0, 0), ("absent", 0, 0, 0, 0)]
    assert pl.read_csv(tmp_path / "confusion.csv").rows() == rows
    assert all(np.asarray(Image.open(tmp_path / f"{name}.png")).std() for name in ("confusion", "roc", "pr"))
