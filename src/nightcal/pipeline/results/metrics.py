"""Rows of `metrics` and `reliability_bins`."""

import numpy as np

from nightcal.pipeline.arrays import Array
from nightcal.pipeline.results.proposals import Validation
from nightcal.pipeline.results.rows import Rows, only, rows
from nightcal.pipeline.results.totals import Totals, with_all_types
from nightcal.pipeline.versions import CONFIDENCE, NOUL
from nightcal.stats import intervals, ranking, representative
from nightcal.stats.arrays import pool, ratio
from nightcal.stats.moments import Moments


def metrics(totals: Totals, validation: Validation) -> Rows:
    current, n, bins = totals.current, totals.n, totals.bins
    top_label, log_loss, zeros, level_error, levels = with_all_types(current.losses, axis=1)
    levels[-1] = 0
    accuracy_lo, accuracy_hi = intervals.proportion_interval(totals.right.total, n, totals.effect)
    figures = only(
        totals.ready,
        accuracy=ratio(totals.right.total, n),
        accuracy_lo=accuracy_lo,
        accuracy_hi=accuracy_hi,
        mean_confidence=ratio(totals.bin_confidence.sum(axis=-1), n),
        **_brier(totals),
        brier_top_label=ratio(top_label, n),
        ece=intervals.ece(bins.n, bins.correct, totals.bin_confidence),
        log_loss=ratio(log_loss, n - zeros),
        out_of_schema_rate=ratio(bins.outside.sum(axis=-1), n),
        abstain_rate=ratio(*with_all_types(current.abstentions, axis=1)),
        level_mae=ratio(level_error, levels),
        **{name: totals.spread(values) for name, values in _from_fine_bins(totals).items()},
    )
    no_refit = np.full((1, n.shape[1]), np.nan)
    return rows(
        totals.n_answers > 0,
        **totals.row_keys(),
        n_decisions=current.decisions[0],
        n_with_outcome=current.decisions[1],
        n_answers=totals.n_answers,
        n=n,
        ready=totals.ready,
        n_zero_truth=zeros,
        fitted_log_loss_change=np.concatenate([validation.slice_change, no_refit]),
        harmed=np.concatenate([validation.harmed, no_refit]),
        **figures,
    )


def reliability_bins(totals: Totals) -> Rows:
    bins = totals.bins
    return rows(
        np.broadcast_to(totals.n_answers[..., None] > 0, bins.n.shape),
        **totals.row_keys(1),
        **totals.curve(bins.n, bins.correct, totals.bin_confidence, totals.effect, totals.ready[..., None]),
        n_answers=bins.answers,
    )


def _brier(totals: Totals) -> dict[str, Array]:
    two_outcomes = np.isin(totals.kinds, (NOUL, CONFIDENCE))[:, None]
    narrow = with_all_types(totals.n[:-1] * two_outcomes)
    moments = Moments(*totals.current.moments[1])
    low, high = intervals.brier_interval(moments, np.where(narrow > 0, 1, 2))
    hits = totals.current.labels.base_rate_hits(totals.n[:-1].size).reshape(totals.n[:-1].shape)
    baseline = with_all_types((totals.n[:-1] - hits) * np.where(two_outcomes, 0.5, 1))
    skill = 1 - ratio(moments.total, np.where(baseline > 1e-9, baseline, 0))
    one_scale = (narrow == 0) | (narrow == totals.n)
    return only(one_scale, brier=moments.mean, brier_lo=low, brier_hi=high, brier_skill=skill)


def _from_fine_bins(totals: Totals) -> dict[str, Array]:
    """For the ready rows."""
    fine, grid, effect = totals.fine, totals.grid, totals.effect[totals.ready]
    confidence = totals.of_ready(totals.current.confidence)
    mean = ratio(confidence, fine.n, 0)
    stated_variance = fine.n * mean * (1 - mean)
    squared_error = fine.correct * (1 - mean) ** 2 + (fine.n - fine.correct) * mean**2
    n, correct, stated, squared_error, stated_variance = pool(
        np.stack([fine.n, fine.correct, confidence, squared_error, stated_variance]), grid.reporting_starts
    )
    low, high = intervals.ece_interval(n, correct, stated, squared_error, stated_variance, effect)
    traffic = representative.reweight(
        grid.lower, fine.answers, fine.n, fine.correct, confidence, grid.reporting_starts, grid.abstain
    )
    return {
        "ece_lo": low,
        "ece_hi": high,
        "ece_noise_floor": intervals.ece_noise_floor(n, stated_variance, effect),
        "auroc": ranking.auroc(fine.n, fine.correct),
        "aurc": ranking.aurc(fine.n, fine.correct),
        "traffic_accuracy": traffic.accuracy,
        "traffic_ece": traffic.ece,
    }
