"""Drives connectors through their life cycle in this process, as the engine does."""

import json
import pickle
from collections import Counter
from pathlib import Path
from pkgutil import resolve_name

import msgspec
import pyarrow as pa

from fastdatax.connectors.arrow_types import arrow_schema
from fastdatax.connectors.contract import Activity, ColumnFormats, Intake, JobContext, Source

PLUGINS = Path(__file__).parents[2] / "conf" / "plugins"
FORMATS = ColumnFormats("yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd", "HH:mm:ss", ("yyyyMMdd",), "GMT+8", "utf-8")


class FakeTaskContext:
    def __init__(self, batch_bytes=1 << 20):
        self.batch_bytes = batch_bytes
        self.activities = set()
        self.written = 0
        self.rejected = []
        self.tallies = Counter()

    def switch(self, activity):
        self.activities.add(Activity(activity))

    def committed(self, rows):
        self.written += rows

    def reject(self, values, reason):
        self.rejected.append((list(values), reason))

    def tally(self, event, count):
        self.tallies[event] += count


def plugin(name):
    return json.loads((PLUGINS / name / "plugin.json").read_text())


def make_job(name, parameter, consistency="snapshot", **formats):
    job_type = resolve_name(plugin(name)["job"])
    options = msgspec.convert({**plugin(name)["parameter"], **parameter}, job_type.options_type, strict=False)
    unheard = [].append
    context = JobContext(msgspec.structs.replace(FORMATS, **formats), consistency, unheard, unheard)
    return job_type(options, context)


def make_task(name, plan, context):
    return resolve_name(plugin(name)["task"])(shipped(plan.settings), context)


def shipped(value):
    return pickle.loads(pickle.dumps(value))


def copied(batch):
    return pa.ipc.read_record_batch(batch.serialize(), batch.schema)


def batch_of(columns, rows):
    schema = arrow_schema(columns)
    arrays = [pa.array([row[index] for row in rows], field.type) for index, field in enumerate(schema)]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def rows_of(*batches):
    return [row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)]


def read(name, parameter, channels=1, context=None, **formats):
    """The batches of all slices, read by one Task."""
    job = make_job(name, parameter, **formats)
    try:
        plan = job.split(channels, Intake(job.init().columns))
        task = make_task(name, plan, context or FakeTaskContext())
        batches = [copied(batch) for piece in plan.slices for batch in task.read(shipped(piece.work))]
        task.close()
        return batches
    finally:
        job.destroy()


def write(name, parameter, columns, *slices, publish=True, **formats):
    """Writes each slice's batches through one Task, and returns that Task's context."""
    job = make_job(name, parameter, **formats)
    context = FakeTaskContext()
    try:
        job.init(Source(tuple(columns)))
        job.prepare()
        plan = job.split(max(len(slices), 1))
        task = make_task(name, plan, context)
        for piece, batches in zip(plan.slices, slices, strict=False):
            task.write(shipped(piece.work), iter(batches))
        task.close()
        if publish:
            job.post()
        return context
    finally:
        job.destroy()
