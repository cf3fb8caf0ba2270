"""What the driver has settled about a schema version before it is measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcal.config import Config
from nightcal.nights import Span
from nightcal.pipeline.arrays import Array
from nightcal.pipeline.measure.survey import Refit
from nightcal.pipeline.slices import Layout
from nightcal.pipeline.versions import Version
from nightcal.stats.grid import Grid


@dataclass(frozen=True)
class Settings:
    """The part of the config that executors need. It holds no location and no credential."""

    span: Span
    slice_keys: list[str]
    split: bool
    min_decisions: int
    edges: tuple[float, ...]
    right_closed: bool
    judge_threshold: float
    target_errors: list[float]
    cascade: tuple[float, float, float | None] | None
    framings: list[tuple[str, str, list[str]]]
    """Schema, choice question, yes/no questions."""

    @classmethod
    def of(cls, config: Config, span: Span) -> "Settings":
        cascade = config.cascade
        return cls(
            span,
            list(config.slice_parts),
            config.split_by is not None,
            config.min_decisions,
            tuple(config.bin_edges),
            config.bin_closed == "right",
            config.judge_threshold,
            sorted(set(config.target_errors)),
            (cascade.fallback_accuracy, cascade.cost_ratio, cascade.error_cost) if cascade else None,
            [(pair.schema_id, pair.choice, pair.nouls) for pair in config.framing],
        )


@dataclass(frozen=True)
class Plan:
    settings: Settings
    version: Version
    refit: Refit
    layouts: list[Layout]
    """By night, like the next two."""
    superseded: list[bool]
    blocked_by: list[str | None]

    @cached_property
    def grid(self) -> Grid:
        settings = self.settings
        return Grid(settings.edges, settings.right_closed, settings.judge_threshold, self.version.threshold)

    @property
    def framings(self) -> list[tuple[str, list[str]]]:
        return [pair[1:] for pair in self.settings.framings if pair[0] == self.version.schema_id]

    def fitted(self, night: int) -> Array:
        """By kind. Without a signal the fit is the current temperature."""
        temperatures, fitted = self.version.current, self.refit.temperatures[night]
        temperatures[self.refit.kinds] = np.where(np.isnan(fitted), temperatures[self.refit.kinds], fitted)
        return temperatures
