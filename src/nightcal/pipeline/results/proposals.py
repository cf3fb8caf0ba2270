"""The verdict on each refit, and the rows of `proposals`."""

import numpy as np

from nightcal.pipeline.arrays import Array
from nightcal.pipeline.results.rows import Rows, only, rows
from nightcal.pipeline.results.totals import Totals
from nightcal.pipeline.versions import CONFIDENCE
from nightcal.stats import fit, intervals, paired
from nightcal.stats.arrays import accepted, pick, pool, ratio
from nightcal.stats.isotonic import isotonic_ece
from nightcal.stats.moments import Moments
from nightcal.stats.thresholds import matching_bin
from nightcal.tables import ALL

EVEN, ODD = 0, 1


class Validation:
    """The odd half's verdict. Arrays are by type; a first axis of 2 is the current, then the fitted scale."""

    def __init__(self, totals: Totals) -> None:
        plan, refitted, night = totals.plan, totals.refitted, totals.night
        self.units = totals.right.units[:-1, 0]
        self.ready = self.units >= totals.settings.min_decisions
        self.odd_bins = pool(refitted.halves[..., ODD, :], totals.grid.reporting_starts).swapaxes(0, 1)
        """Labels, right ones and Σ confidence, by reporting bin."""
        self.ece = intervals.ece(*self.odd_bins)
        change = Moments(*refitted.change)
        falls, rises = paired.loss_change_p_values(change, refitted.change_floor, totals.effect[:-1])
        self.p_value = falls[:, 0]
        current = plan.version.current[totals.kinds]
        keep = fit.reason_to_keep(
            plan.refit.temperatures[night], current, self.p_value, self.ece[1] - self.ece[0]
        )
        stopped = "superseded" if plan.superseded[night] else "blocked" if plan.blocked_by[night] else None
        verdicts = [
            (stopped or ("not_ready" if not ready else "keep" if reason else "proposed"), reason)
            for ready, reason in zip(self.ready, keep, strict=True)
        ]
        self.status = np.array([status for status, _ in verdicts], object)
        reasons = [
            {"keep": reason, "blocked": plan.blocked_by[night]}.get(status) for status, reason in verdicts
        ]
        self.reason = np.array(reasons, object)
        self.proposed = self.status == "proposed"
        self.drafted = self.proposed & (totals.kinds != CONFIDENCE)

        tested = totals.ready[:-1] & self.ready[:, None]
        self.slice_change = np.where(tested, change.mean, np.nan)
        tested &= totals.n[:-1] < totals.n[:-1, :1]  # A slice that is the whole is no slice.
        self.harmed = np.where(
            np.isnan(self.slice_change), np.nan, paired.harmed(np.where(tested, rises, np.nan))
        )

    def scales(self, by_temperature: Array) -> Array:
        """(current or fitted, types, ...) -> (current or proposed, types, ...)"""
        drafted = self.drafted.reshape(-1, *(1,) * (by_temperature.ndim - 2))
        return np.stack([by_temperature[0], np.where(drafted, by_temperature[1], by_temperature[0])])


def proposals(totals: Totals, validation: Validation) -> Rows:
    plan, refitted, settings = totals.plan, totals.refitted, totals.settings
    fitted = plan.fitted(totals.night)[totals.kinds]
    curvature, gradient_sq, units = refitted.curvature
    low, high = intervals.temperature_interval(fitted, curvature, gradient_sq, units, totals.effect[:-1, 0])
    n, correct, _ = refitted.halves[0]
    n_fit, n_validation = n.sum(axis=-1).T
    brier = ratio(refitted.losses[:, 0], n_validation)
    log_loss = ratio(refitted.losses[:, 1], Moments(*refitted.change).n[:, 0])
    isotonic = isotonic_ece(
        n[:, EVEN] * validation.ready[:, None],
        correct[:, EVEN],
        n[:, ODD],
        correct[:, ODD],
        settings.edges,
        settings.right_closed,
    )
    return rows(
        totals.present,
        question_type=totals.types[:-1],
        status=validation.status,
        reason=validation.reason,
        n_units=validation.units,
        n_fit=n_fit,
        n_validation=n_validation,
        current_temperature=plan.version.temperatures[totals.kinds],
        abstain_threshold=np.nan if plan.version.threshold is None else plan.version.threshold,
        **only(validation.proposed, proposed_temperature=fitted, proposed_ece=validation.ece[1]),
        **only(
            validation.ready,
            fitted_temperature=fitted,
            fitted_temperature_lo=low,
            fitted_temperature_hi=high,
            current_ece=validation.ece[0],
            fitted_ece=validation.ece[1],
            isotonic_ece=isotonic,
            current_brier=brier[0],
            fitted_brier=brier[1],
            current_log_loss=log_loss[0],
            fitted_log_loss=log_loss[1],
            p_value=validation.p_value,
            n_harmed_slices=np.nansum(validation.harmed, axis=-1),
            **only(np.array(totals.grid.abstain is not None), **_operating_points(totals, validation)),
        ),
    )


def _operating_points(totals: Totals, validation: Validation) -> dict[str, Array]:
    """What the abstain threshold lets through before and after, and the thresholds that keep it so."""
    whole, own, lower = totals.whole, totals.grid.abstain or 0, totals.grid.lower
    counts = np.stack([whole.answers, whole.n, whole.n - whole.correct])

    def at(counts: Array, index: Array | int) -> tuple[Array, Array]:
        answers, n, errors = pick(accepted(counts), index)
        return ratio(answers, counts[0].sum(axis=-1)), ratio(errors, n)

    def keeping(after: Array, coverage: Array) -> Array:
        """The version's own threshold wherever no other comes nearer."""
        nearest = matching_bin(after[0], coverage)
        return np.where(
            np.abs(at(after, nearest)[0] - coverage) < np.abs(at(after, own)[0] - coverage), nearest, own
        )

    coverage, error = at(counts, own)
    before, after = validation.scales(np.moveaxis(counts, 0, 2)).sum(axis=1)
    draft = keeping(after, at(before, own)[0])
    draft_coverage, draft_error = at(after, draft)
    return {
        "current_coverage": coverage[0],
        "current_error": error[0],
        "fitted_coverage": coverage[1],
        "fitted_error": error[1],
        "matching_threshold": lower[keeping(counts[:, 1], coverage[0])],
        "draft_threshold": lower[draft],
        "draft_coverage": draft_coverage,
        "draft_error": draft_error,
    }


def refit_curves(totals: Totals, validation: Validation) -> Rows:
    n, correct, confidence = validation.odd_bins
    return rows(
        np.broadcast_to(validation.ready[:, None], n.shape),
        question_type=totals.types[:-1, None],
        curve=np.array(["current", "fitted"], object)[:, None, None],
        question_id=ALL,
        **totals.curve(n, correct, confidence, totals.effect[:-1, 0]),
    )
