"""Weighs identity again, without the doubts that a person has settled."""

import numpy as np
import polars as pl

from lb_plugins.analysis.following import Followed
from lb_plugins.ethogram.bouts import Lookup
from lb_plugins.formats.corrections import Corrections
from lb_plugins.tracking.identity import SAME_MOMENT_S, IdentityLedger


def reviewed(followed: Followed, evidence: pl.LazyFrame, corrections: Corrections, to_s: float) -> Followed:
    """From the rows of `identity.parquet`. Doubts too small to be listed still add up."""
    pieces = evidence.collect().sort("tracked_as", "time_s")
    if pieces.is_empty():
        return followed
    animals, times = pieces["tracked_as"].to_numpy(), pieces["time_s"].to_numpy()
    open_ = np.ones(len(pieces))
    for animal, time_s in corrections.settled():
        first, stop = animals.searchsorted([animal, animal + 1])
        early, late = first + times[first:stop].searchsorted(
            [time_s - SAME_MOMENT_S, time_s + SAME_MOMENT_S + 0.1]
        )
        open_[early:late] = 0
    ledger = IdentityLedger(followed.facts["in_gallery"])
    weighed = pieces.with_columns(pl.col("doubt", "swap") * pl.Series(open_))
    confidences = pl.Series([ledger.weigh(*piece) for piece in weighed.iter_rows()], dtype=pl.Float32)
    confidence_at = Lookup(pieces["tracked_as"], pieces["time_s"], confidences)

    def revised(rows: pl.DataFrame) -> pl.DataFrame:
        own = pl.when(~pl.col("interpolated")).then(confidence_at(rows["tracked_as"], rows["time_s"]))
        return rows.with_columns(identity_confidence=own)

    holds_s = {str(animal): stretches for animal, stretches in ledger.holds_s(to_s).items()}
    return followed._replace(revised=revised, facts=followed.facts | {"holds_s": holds_s})
