"""Adding answers up into the rows of `metrics`: each type, and all types, by each slice."""

from collections.abc import Iterator, Sequence

import numpy as np

from nightcal.pipeline.arrays import Array, factorize, refine

Clusters = Array | None
"""Each answer's cluster. None where every answer is alone in one, which spares most of the work."""


class Cuts:
    """Results are (types, slots, ...), and (types + 1, slots, ...) where all types are not just their sum."""

    def __init__(self, kind: Array, kinds: int, slots: Array, sizes: Sequence[int]) -> None:
        """`slots` is (keys, answers): each answer's value among that key's `sizes`."""
        self._kind, self._kinds, self._slots, self._sizes = kind.astype(np.int16), kinds, slots, sizes
        self._cells = [self._kind * size + slot for slot, size in zip(slots, sizes, strict=True)]

    def total(self, values: Array | None = None) -> Array:
        """Sums of values, or counts without."""
        return self._with_whole(
            [np.bincount(cell, values, self._kinds * size) for cell, size in self._keys()]
        )[..., 0]

    def histogram(self, bins: Array, width: int, values: Array | None = None) -> Array:
        return self._with_whole(
            [
                np.bincount(_flat(cell, width, bins), values, self._kinds * size * width)
                for cell, size in self._keys()
            ]
        )

    def distinct(self, owner: Array) -> Array:
        levels = [
            [np.bincount(cell, minlength=size).reshape(types, -1) for _, cell, size in clusters]
            for types, _, clusters in self._clusters(owner)
        ]
        return np.concatenate([np.concatenate(level, axis=1) for level in levels])

    def moments(self, unit: Array, values: Sequence[Array], pooled: bool = True) -> Array:
        """(values, 6, types, slots): the fields of `stats.moments.Moments`."""
        levels = []
        for types, whole, clusters in self._clusters(unit, pooled):
            shared, keys = _unit_terms(whole, values), []
            for ids, cell, size in clusters:
                terms = shared if ids is whole else _unit_terms(ids, values)
                index, distinct = cell.astype(np.intp), {id(term): term for term in terms}
                summed = {key: np.bincount(index, term, size) for key, term in distinct.items()}
                sums = np.array([summed[id(term)] for term in terms], float)
                keys.append(sums.reshape(len(terms), types, -1))
            levels.append(np.concatenate(keys, axis=2))
        sums = np.concatenate(levels, axis=1)
        return np.stack([np.concatenate([sums[:3], own]) for own in np.split(sums[3:], len(values))])

    def rows(self) -> Iterator[tuple[Array, Array]]:
        """For the whole and each key: the answers' cells, and each cell's place in a flat (types, slots)."""
        places = np.arange(self._kinds * (1 + sum(self._sizes))).reshape(self._kinds, -1)
        by_key = np.split(places, np.cumsum([1, *self._sizes[:-1]]), axis=1)
        return zip([self._kind, *self._cells], map(np.ravel, by_key), strict=True)

    def _keys(self) -> Iterator[tuple[Array, int]]:
        return zip(self._cells, self._sizes, strict=True)

    def _with_whole(self, by_key: list[Array]) -> Array:
        keys = [sums.reshape(self._kinds, size, -1) for sums, size in zip(by_key, self._sizes, strict=True)]
        return np.concatenate([keys[0].sum(axis=1, keepdims=True), *keys], axis=1)

    def _clusters(
        self, owner: Array, pooled: bool = True
    ) -> Iterator[tuple[int, Clusters, list[tuple[Clusters, Array, int]]]]:
        """For each type apart, then for all together: an owner's answers in one row form a cluster.

        Yields the number of types, the clusters of the whole, and per key (the whole first) the answers'
        clusters, each cluster's cell, and the number of cells.
        """
        dense, owners = factorize(owner, int(owner.max(initial=0)) + 1)
        together = dense if len(owners) < len(owner) else None
        ids, kind = _split(together, len(owners), self._kind, self._kinds)
        typed = [
            (*_split(ids, len(kind), cell, self._kinds * size), self._kinds * size)
            for cell, size in self._keys()
        ]
        yield self._kinds, ids, [(ids, kind, self._kinds), *typed]
        if pooled:
            keys = zip(self._slots, self._sizes, strict=True)
            untyped = [(*_split(together, len(owners), slot, size), size) for slot, size in keys]
            yield 1, together, [(together, np.zeros(len(owners), np.intp), 1), *untyped]


def _split(clusters: Clusters, count: int, code: Array, codes: int) -> tuple[Clusters, Array]:
    """Clusters split by a code, and each one's code."""
    if clusters is None:
        return None, code
    ids, code_of = refine(clusters, count, code, codes)
    return (ids, code_of) if len(code_of) < len(code) else (None, code)


def _flat(cell: Array, width: int, bins: Array) -> Array:
    flat: Array = np.multiply(cell, width, dtype=np.intp)
    flat += bins
    return flat


def _unit_terms(ids: Clusters, values: Sequence[Array]) -> list[Array | None]:
    """What each cluster adds to the moments. None stands for 1."""
    if ids is None:
        totals = [value.astype(float) for value in values]
        return [None, None, None, *(term for total in totals for term in (total, total * total, total))]
    size = np.bincount(ids).astype(float)
    totals = [np.bincount(ids, value) for value in values]
    return [
        None,
        size,
        size * size,
        *(term for total in totals for term in (total, total * total, total * size)),
    ]
