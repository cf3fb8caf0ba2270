"""Summing a set of whole units at the current temperature."""

import numpy as np

from nightcal.pipeline.arrays import Array, combinations, factorize, reduce_by
from nightcal.pipeline.join.facts import OUTSIDE, STATES, UNLABELLED
from nightcal.pipeline.measure.answers import Answers, Labelled, Names, Traffic, grid_sums
from nightcal.pipeline.measure.cuts import Cuts
from nightcal.pipeline.measure.labels import LabelCounts
from nightcal.pipeline.measure.sums import DAY_BINS, Current
from nightcal.pipeline.plan import Plan
from nightcal.pipeline.slices import Layout
from nightcal.pipeline.versions import CHOICE, NOUL
from nightcal.stats.grid import MILLION, millionths


def cuts_of(answers: Answers, plan: Plan, layout: Layout) -> Cuts:
    return Cuts(answers.type, len(plan.refit.kinds), answers.slots, layout.sizes)


def state_counts(cuts: Cuts, state: Array, bins: Array, size: int, live: Array | None = None) -> Array:
    cell = state * np.int16(size) + bins
    # Rows that are not live go to one cell more, which is dropped.
    counts = cuts.histogram(cell if live is None else np.where(live, cell, STATES * size), STATES * size + 1)
    return counts[..., :-1].reshape(*counts.shape[:2], STATES, size)


def current_sums(traffic: Traffic, labelled: Labelled, names: Names, plan: Plan, layout: Layout) -> Current:
    grid, types, days = plan.grid, len(plan.refit.kinds), plan.settings.span.length
    every, cuts = cuts_of(traffic, plan, layout), cuts_of(labelled, plan, layout)
    states = state_counts(every, traffic.state, traffic.bin, grid.size)
    right, confidence, has_level = labelled.right, labelled.confidence, ~np.isnan(labelled.level_error)
    moments = cuts.moments(labelled.unit, [right, labelled.brier])
    with_outcome = cuts.distinct(labelled.decision) if plan.settings.split else moments[0, 0].astype(np.int64)
    losses = [
        (confidence - right) ** 2,
        labelled.log_loss,
        np.isinf(labelled.truth),
        np.where(has_level, labelled.level_error, 0),
        has_level,
    ]
    below = np.full(len(traffic.bin), -1, np.int8) if grid.abstain is None else traffic.bin < grid.abstain
    abstained = np.where(traffic.abstained < 0, below, traffic.abstained)
    compared = (traffic.abstained >= 0) & (below >= 0)
    by_day, labelled_by_day = (
        [(answers.type, types), (answers.day - 1, days)] for answers in (traffic, labelled)
    )
    day_labels = (None, right, labelled.state == OUTSIDE, confidence, confidence**2, labelled.brier)
    judged, judged_pairs, judged_probability = _judged(traffic, plan, layout)
    return Current(
        states=states,
        confidence=cuts.histogram(labelled.bin, grid.size, confidence),
        decisions=np.stack([every.distinct(traffic.decision), with_outcome]),
        moments=moments,
        losses=np.array([cuts.total(values) for values in losses], float),
        abstentions=np.moveaxis(every.histogram(abstained + 1, 3)[..., :0:-1].cumsum(axis=-1), -1, 0),
        labels=LabelCounts.of(labelled, cuts, names),
        day_bins=grid_sums([*by_day, (day_bins(grid.lower).take(traffic.bin), DAY_BINS)]),
        day_traffic=np.array(
            [
                grid_sums(by_day, values)
                for values in (abstained == 1, traffic.confidence, traffic.confidence**2)
            ],
            float,
        ),
        day_labels=np.array([grid_sums(labelled_by_day, values) for values in day_labels], float),
        judged=judged,
        judged_pairs=judged_pairs,
        judged_probability=judged_probability,
        framings=_framings(traffic, plan, names),
        mismatches=np.array(
            [
                np.bincount(traffic.mismatch[traffic.mismatch >= 0], minlength=2),
                np.bincount(traffic.abstained[compared] != below[compared], minlength=2),
            ]
        ),
    )


def day_bins(lower: Array) -> Array:
    """Which of the DAY_BINS each fine bin lies in."""
    return np.asarray(np.minimum(millionths(lower) // (MILLION // DAY_BINS), DAY_BINS - 1), np.int8)


def _judged(traffic: Traffic, plan: Plan, layout: Layout) -> tuple[Array, Array, Array]:
    rows, questions = np.flatnonzero(traffic.kind == NOUL), layout.sizes[0]
    question, p_true = traffic.slots[0][rows], traffic.p_true(rows)
    index = [(question, questions), (plan.grid.bin(p_true), plan.grid.size)]
    counts, stated = grid_sums(index), grid_sums(index, p_true * (traffic.state[rows] != UNLABELLED))
    if not plan.settings.split:
        return counts, counts.sum(axis=1), stated
    ids, (_, question) = combinations([(traffic.unit[rows], int(traffic.unit.max(initial=0)) + 1), index[0]])
    return counts, np.bincount(question, np.bincount(ids) ** 2, questions), stated


def _framings(traffic: Traffic, plan: Plan, names: Names) -> Array:
    grid = plan.grid
    joint = np.zeros((len(plan.framings), grid.size, grid.size), np.int64)
    for pair, (choice, nouls) in enumerate(plan.framings):
        decision, decisions = factorize(traffic.decision, int(traffic.decision.max(initial=0)) + 1)
        asked = np.flatnonzero((traffic.kind == CHOICE) & names.among([choice])[traffic.question])
        singly = np.flatnonzero((traffic.kind == NOUL) & names.among(nouls)[traffic.question])
        highest = reduce_by(np.maximum, decision[singly], len(decisions), grid.bin(traffic.p_true(singly)))
        asked = asked[
            np.bincount(decision[singly], minlength=len(decisions))[decision[asked]] == len(set(nouls))
        ]
        joint[pair] = grid_sums([(traffic.bin[asked], grid.size), (highest[decision[asked]], grid.size)])
    return joint
