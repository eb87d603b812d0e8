"""How well clips were classified: the papers' per-class figures and plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from sklearn import metrics

from lb_plugins.colors import behavior_colors
from lb_plugins.runs.tables import write_table

RATES = ("precision", "recall", "specificity", "f1")


def per_class(truth: np.ndarray, scores: np.ndarray, classes: Sequence[str]) -> pl.DataFrame:
    """Each class against the rest. What cannot be known, such as the recall of an absent class, is null."""
    counts = metrics.multilabel_confusion_matrix(truth, scores.argmax(1), labels=range(len(classes)))
    tn, fp, fn, tp = (pl.Series(column) for column in counts.reshape(-1, 4).T)
    both = [index for index in range(len(classes)) if 0 < (truth == index).sum() < len(truth)]
    areas = {
        name: [area(truth == i, scores[:, i]) if i in both else np.nan for i in range(len(classes))]
        for name, area in (
            ("roc_auc", metrics.roc_auc_score),
            ("average_precision", metrics.average_precision_score),
        )
    }
    return pl.DataFrame(
        {
            "behavior": classes,
            "clips": tp + fn,
            "accuracy": (tp + tn) / len(truth),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "f1": 2 * tp / (2 * tp + fp + fn),
            **areas,
        }
    ).fill_nan(None)


def summary(truth: np.ndarray, scores: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """Means over the classes that occur; one that is never predicted has a precision of 0."""
    table = per_class(truth, scores, classes).filter(pl.col("clips") > 0)
    means = table.select(pl.col(RATES).fill_null(0).mean()).row(0, named=True)
    accuracy = float((scores.argmax(1) == truth).mean())
    return {"accuracy": accuracy, "mean_class_accuracy": means.pop("recall"), **means}


def write_metrics(truth: np.ndarray, scores: np.ndarray, classes: Sequence[str], folder: Path) -> None:
    """`per_class.csv`, `confusion.csv` with a row per true class, and three plots."""
    folder.mkdir(parents=True, exist_ok=True)
    confusion = metrics.confusion_matrix(truth, scores.argmax(1), labels=range(len(classes)))
    write_table(per_class(truth, scores, classes), folder / "per_class.csv")
    columns = [f"predicted {name}" for name in classes]
    write_table(
        pl.DataFrame(confusion, columns, orient="row").insert_column(0, pl.Series("true", classes)),
        folder / "confusion.csv",
    )

    labels, colors = [name.replace("$", r"\$") for name in classes], behavior_colors(list(classes))
    axes = {name: Figure((6.5, 5.5), layout="constrained").subplots() for name in ("confusion", "roc", "pr")}
    metrics.ConfusionMatrixDisplay(confusion, display_labels=labels).plot(
        ax=axes["confusion"], cmap="Blues", colorbar=False, xticks_rotation="vertical"
    )
    for index, name in enumerate(classes):
        if 0 < (truth == index).sum() < len(truth):
            false, true, _ = metrics.roc_curve(truth == index, scores[:, index])
            precision, recall, _ = metrics.precision_recall_curve(truth == index, scores[:, index])
            axes["roc"].plot(false, true, color=colors[name], label=f" {labels[index]}")
            axes["pr"].step(recall, precision, where="post", color=colors[name], label=f" {labels[index]}")
    axes["roc"].set(xlabel="False positive rate", ylabel="Recall")
    axes["pr"].set(xlabel="Recall", ylabel="Precision")
    for name, own in axes.items():
        if own.lines:
            own.legend()
        own.figure.savefig(folder / f"{name}.png", dpi=130)  # type: ignore[union-attr]
