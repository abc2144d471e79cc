"""A channel's two threads: reader → limiter → ring, and ring → writer."""

from collections.abc import Callable, Iterable

from fastdatax.config.plugins import load_class
from fastdatax.connectors.contract import Activity, ReaderTask, WriterTask
from fastdatax.engine.batch_ring import BatchReceiver, BatchSender
from fastdatax.engine.meter import Meter
from fastdatax.engine.protocol import Task, TaskSpec
from fastdatax.engine.throttle import Throttle


def run_reader(
    spec: TaskSpec,
    tasks: Callable[[ReaderTask], Iterable[Task]],
    throttle: Throttle,
    ring: BatchSender,
    meter: Meter,
) -> None:
    meter.switch(Activity.READING)
    reader: ReaderTask = load_class(spec.reference)(spec.settings, meter)
    for task in tasks(reader):
        ring.start_task(task.write)
        meter.switch(Activity.READING)
        for batch in reader.read(task.read):
            if batch.num_rows:
                for piece, size in throttle.pace(batch):
                    meter.passed(piece.num_rows, size)
                    ring.send(piece)
            meter.switch(Activity.READING)
        ring.end_task()
        meter.switch(Activity.READING)
    reader.close()
    ring.close()
    meter.switch(None)


def run_writer(spec: TaskSpec, ring: BatchReceiver, task_done: Callable[[], None], meter: Meter) -> None:
    meter.switch(Activity.WRITING)
    writer: WriterTask = load_class(spec.reference)(spec.settings, meter)
    for work, batches in ring.tasks():
        writer.write(work, batches)
        task_done()
    writer.close()
    meter.switch(None)
