"""The exchange on Spark: pieces are rows of a DataFrame, shuffled by shard and persisted on disk."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from nightcal.warehouse.exchange import (
    DRIVER,
    Exchange,
    Packed,
    ScanKernel,
    ShardKernel,
    Spool,
    by_channel,
    pack,
    unpack,
)

_PIECES = "channel string, shard int, payload binary"
# Shards are hashed to partitions: spare ones keep two shards from queueing in one task.
_PARTITIONS_PER_SHARD = 2


class SparkExchange(Exchange):
    def __init__(self) -> None:
        self._persisted: list[DataFrame] = []

    def scan(self, *scans: tuple[DataFrame, ScanKernel]) -> Spool:
        frames = [frame.mapInArrow(partial(_scan, kernel), _PIECES) for frame, kernel in scans]
        return _SparkSpool(reduce(lambda left, right: left.union(right), frames), self._persisted)

    def close(self) -> None:
        while self._persisted:
            self._persisted.pop().unpersist()


class _SparkSpool(Spool):
    def __init__(self, pieces: DataFrame, persisted: list[DataFrame]) -> None:
        # Unlike a local checkpoint, a persisted frame is recomputed when an executor is lost.
        self._pieces = pieces.persist(StorageLevel.DISK_ONLY)
        self._persisted = persisted
        persisted.append(self._pieces)
        super().__init__(pa.py_buffer(row.payload) for row in self._of([DRIVER]).collect())

    def by_shard(
        self, channels: Sequence[str], shards: int, kernel: ShardKernel, *, keep: bool = False
    ) -> Spool:
        ordered = (
            self._of(channels)
            .selectExpr("channel", f"shard % {shards} AS shard", "payload")
            .repartition(shards * _PARTITIONS_PER_SHARD, "shard")
            .sortWithinPartitions("shard")
        )
        # Not applyInArrow, which before Spark 4.1 cannot stream a kernel's results.
        result = _SparkSpool(ordered.mapInArrow(partial(_each_shard, kernel), _PIECES), self._persisted)
        if not keep:
            self.release()
        return result

    def by_piece(self, channels: Sequence[str], kernel: ShardKernel) -> Spool:
        pieces = self._of(channels).mapInArrow(partial(_each_piece, kernel), _PIECES)
        return _SparkSpool(pieces, self._persisted)

    def tables(self, channel: str) -> Iterator[pa.Table]:
        return (unpack(pa.py_buffer(row.payload)) for row in self._of([channel]).toLocalIterator())

    def frame(self, channel: str, schema: pa.Schema) -> DataFrame:
        return self._of([channel]).mapInArrow(partial(_rows, schema), from_arrow_schema(schema))

    def release(self) -> None:
        self._pieces.unpersist()

    def _of(self, channels: Sequence[str]) -> DataFrame:
        return self._pieces.where(self._pieces["channel"].isin(*channels))


def _scan(kernel: ScanKernel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return _batches(pack(lambda: kernel(iter(batches))))


def _each_shard(kernel: ShardKernel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return _each(kernel, (shard for _, shard in groupby(_pieces(batches), itemgetter(1))))


def _each_piece(kernel: ShardKernel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return _each(kernel, ([piece] for piece in _pieces(batches)))


def _each(kernel: ShardKernel, groups: Iterable[Iterable[Packed]]) -> Iterator[pa.RecordBatch]:
    return _batches(pack(lambda: (piece for group in groups for piece in kernel(by_channel(group)))))


def _rows(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for *_, packed in _pieces(batches):
        yield from unpack(packed).cast(schema).to_batches()


def _pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[Packed]:
    for batch in batches:
        for channel, shard, payload in zip(*batch.columns, strict=True):
            # A copy, because Arrow needs aligned buffers and a value starts at any byte.
            yield channel.as_py(), shard.as_py(), pa.py_buffer(payload.as_py())


def _batches(pieces: Iterable[Packed]) -> Iterator[pa.RecordBatch]:
    for channel, shard, packed in pieces:
        offsets = pa.array([0, packed.size], pa.int32()).buffers()[1]
        payload = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, packed])
        yield pa.record_batch(
            {"channel": [channel], "shard": pa.array([shard], pa.int32()), "payload": payload}
        )
