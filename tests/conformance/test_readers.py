"""What the engine relies on in every reader."""

import pytest

from fastdatax.connectors.arrow_types import arrow_schema
from fastdatax.connectors.contract import Intake
from tests.conformance.connectors import READERS
from tests.conformance.harness import FakeTaskContext, copied, make_job, make_task, read, rows_of, shipped

ROWS = [(number * 3, f"row {number}" + "." * 100) for number in range(5000)]
BATCH_BYTES = 16 * 1024


@pytest.fixture(params=READERS, ids=lambda entry: entry.name)
def entry(request):
    return request.param


@pytest.fixture
def place(entry, request):
    return entry.place(request)


@pytest.fixture
def reader(entry, place):
    job = make_job(entry.name, place.source(ROWS), consistency="none")
    yield job
    job.destroy()


def expected(entry, channels):
    return ROWS[:1] * len(ROWS) * channels if entry.makes_up_rows else ROWS


def test_planning_changes_nothing_and_the_plan_pickles(place, reader):
    before = place.state()
    plan = reader.split(3, Intake(reader.init().columns))
    assert len(shipped(plan).slices) >= 1
    assert place.state() == before


@pytest.mark.parametrize("task_count", [1, 2])
def test_slices_give_each_row_once_in_bounded_batches_of_the_agreed_schema(entry, reader, task_count):
    intake = Intake(reader.init().columns)
    plan = reader.split(3, intake)
    context = FakeTaskContext(BATCH_BYTES)
    tasks = [make_task(entry.name, plan, context) for _ in range(task_count)]
    rows = []
    for number, piece in enumerate(reversed(plan.slices)):
        for batch in tasks[number % task_count].read(shipped(piece.work)):
            batch.validate(full=True)
            assert batch.schema == arrow_schema(intake.columns)
            assert batch.nbytes <= 2 * BATCH_BYTES
            rows += rows_of(copied(batch))
    for task in tasks:
        task.close()
    assert len(plan.slices) > 1
    assert sorted(rows) == expected(entry, 3)
    assert (context.rejected, context.written) == ([], 0)


def test_the_default_consistency_gives_each_row_once(entry, place):
    assert sorted(rows_of(*read(entry.name, place.source(ROWS), channels=2))) == expected(entry, 2)


def test_every_form_on_offer_is_delivered(entry, reader):
    columns = reader.init().columns
    for kind in {kind for column in columns for kind in (column.kind, *column.other_kinds)}:
        intake = Intake(tuple(column.preferring(kind) for column in columns))
        plan = reader.split(1, intake)
        task = make_task(entry.name, plan, FakeTaskContext())
        assert {batch.schema for batch in task.read(plan.slices[0].work)} == {arrow_schema(intake.columns)}
        task.close()


def test_order_means_one_slice_unless_the_job_asks_for_more(entry, place):
    parameter = place.source(ROWS)
    parameter.pop("splitPk", None)
    job = make_job(entry.name, parameter, consistency="none")
    plan = job.split(3, Intake(job.init().columns, "order matters"))
    job.destroy()
    assert len(plan.slices) == (3 if entry.makes_up_rows else 1)


@pytest.mark.parametrize("stage", ["new", "init", "split"])
def test_destroy_is_safe_at_any_stage(place, reader, stage):
    before = place.state()
    if stage != "new":
        source = reader.init()
    if stage == "split":
        reader.split(2, Intake(source.columns))
    reader.destroy()
    assert place.state() == before
