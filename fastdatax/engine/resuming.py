"""Keeps a job's progress, and cuts its work down to what earlier runs have left."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, structs

from fastdatax.config.job import JobConfig
from fastdatax.connectors.contract import Slice
from fastdatax.connectors.progress import END, Destination, Mark, MarkedWork, Steps, Store
from fastdatax.engine.convoy import Convoy, Work
from fastdatax.engine.faults import naming
from fastdatax.engine.journal import Journal, fingerprint, lost_commits
from fastdatax.engine.ledger import Ledger
from fastdatax.engine.marks import Gap, Remainder, SliceHistory
from fastdatax.engine.stats import Counts
from fastdatax.engine.transfer import EntryPlan, Transfer
from fastdatax.errors import ConfigError, FastdataxError, TakeoverError

Marks = dict[int, dict[int, list[tuple[int, Mark]]]]  # by entry and slice, each with its run's number


class StoredPlan(Struct, frozen=True):
    """How an entry's slices were cut."""

    attempt: int
    definition: str
    schema: str
    channels: int
    layout: Any  # the reader's own, or else a fingerprint of its slices
    keyed: list[bool]  # for each slice
    adds_every_row: bool


class Resumption:
    """Opens the job's journal, unless it is given one that has begun."""

    def __init__(self, config: JobConfig, convoys: Sequence[Convoy], journal: Journal | None) -> None:
        self._config = config
        self._convoys = convoys
        self._transfers = [transfer for convoy in convoys for transfer in convoy.transfers]
        self._destinations = [_destinations(transfer) for transfer in self._transfers]
        self._owns_journal = journal is None
        self._journal = journal or Journal(
            [each for destinations in self._destinations for each in destinations],
            [config.setting.together, [self._definition(transfer) for transfer in self._transfers]],
        )
        self._plans: dict[int, StoredPlan] = {}  # of earlier runs
        self._marks: Marks = {}
        self._new_plans: dict[int, StoredPlan] = {}
        self._earlier: dict[int, Counts] = {}  # of earlier commands, by entry

    def recall(self, ledger: Ledger, inform: Callable[[str], None]) -> None:
        """Takes in what earlier runs did. A fresh run changes nothing before `begin`."""
        if self._journal.unfinished and not self._journal.attempt:
            self._journal.begin()
        if self._journal.attempt < 2:
            return
        self._earlier = self._take_stock()
        counts = sum(self._earlier.values(), Counts())
        ledger.carry_over(counts, all(self._was_consistent(convoy) for convoy in self._convoys))
        inform(f"Resuming an unfinished run, which wrote {counts.records_written:,} rows.")

    def restart(self, convoys: Sequence[Convoy], ledger: Ledger) -> None:
        """Begins another attempt, with fresh entries, after which no writer of this one can commit."""
        self._convoys = convoys
        self._transfers = [transfer for convoy in convoys for transfer in convoy.transfers]
        kept = {}
        if self._journal.attempt:
            self._journal.begin()
            kept = {at: done - self._earlier.get(at, Counts()) for at, done in self._take_stock().items()}
        ledger.restart(kept, not self._journal.attempt or all(map(self._was_consistent, convoys)))

    def _take_stock(self) -> dict[int, Counts]:
        """What all attempts so far have done, by entry."""
        self._marks = self._read_marks(self._journal.records)
        for position in range(len(self._transfers)) if self._marks else ():
            if plan := self._journal.recall(f"plan {position}", StoredPlan):
                self._plans[position] = plan
        if not self._marks.keys() <= self._plans.keys():
            raise ConfigError(
                "The target has lost some of the progress records", self._journal.starting_again
            )
        self._check_rows_remain(self._plans, self._marks, self._first_untouched())
        return {
            at: sum((history.counts for history in self._histories(at, plan, self._marks)), Counts())
            for at, plan in self._plans.items()
        }

    @property
    def has_history(self) -> bool:
        return self._journal.attempt > 1

    @property
    def leaves_progress(self) -> bool:
        """Whether it is for the job, and not its caller, to say so after a failure."""
        return self._owns_journal and self._journal.attempt > 0

    def is_loaded(self, convoy: Convoy) -> bool:
        """Whether only its postSql is left."""
        return self._loaded(convoy) is not None

    def begin(self, convoy: Convoy) -> None:
        if not self._journal.attempt:
            self._journal.begin()
        for transfer in convoy.transfers:
            stores = map(self._journal.store, self._destinations[transfer.position])
            transfer.writer.keep_steps(
                [
                    Steps(store, f"step {transfer.position} {number} ", self._journal.records(store))
                    for number, store in enumerate(stores)
                ]
            )

    def split(self, convoy: Convoy) -> Work:
        work = convoy.split(self._split_entry)
        positions = (transfer.position for transfer in convoy.transfers)
        self._journal.remember(
            {f"plan {at}": self._new_plans[at] for at in positions if at not in self._marks}
        )
        return work

    def end_loading(self, convoy: Convoy, work: Work) -> None:
        convoy.each(self._check_unmoved)
        self._journal.reconnect()
        if self._journal.was_cut:
            self._check_nothing_lost(convoy)
        is_consistent = work.consistent and self._was_consistent(convoy)
        # On the connection that has just vouched for the rows.
        self._journal.remember({f"loaded {convoy.transfers[0].position}": is_consistent}, reconnects=False)

    def takeover(self) -> TakeoverError | None:
        """The error that says so, if the target can be asked and another run has had the job since."""
        try:
            self._journal.reconnect()
        except FastdataxError as error:
            return error if isinstance(error, TakeoverError) else None
        return None

    def finish(self) -> None:
        if self._owns_journal:
            self._journal.finish()

    def close(self) -> None:
        if self._owns_journal:
            self._journal.close()

    def _definition(self, transfer: Transfer) -> object:
        return [transfer.content.definition, structs.asdict(self._config.formats)]

    def _loaded(self, convoy: Convoy) -> bool | None:
        return self._journal.recall(f"loaded {convoy.transfers[0].position}", bool)

    def _was_consistent(self, convoy: Convoy) -> bool:
        if (loaded := self._loaded(convoy)) is not None:
            return loaded
        return not any(transfer.position in self._marks for transfer in convoy.transfers)

    def _split_entry(self, transfer: Transfer, channels: int, split: Callable[[int], EntryPlan]) -> EntryPlan:
        position = transfer.position
        stored = self._plans.get(position)
        # An entry that has no rows in the target yet is cut afresh.
        binding = stored if position in self._marks else None
        definition = fingerprint(self._definition(transfer))
        if stored and stored.definition != definition:
            raise self._changed("The job has")
        if binding:
            transfer.reader.restore(binding.layout)
        entry = split(binding.channels if binding else channels)
        plan = _stored_plan(entry, transfer, self._journal.attempt, definition, channels)
        if stored and stored.schema != plan.schema:
            raise self._changed("The columns of the source or the target have")
        if binding and (binding.layout, binding.keyed) != (plan.layout, plan.keyed):
            raise self._changed("The source's files or keys have")
        self._new_plans[position] = binding or plan
        self._check_unmoved(transfer)
        return self._remainder(transfer, entry, self._histories(position, plan, self._marks))

    def _remainder(self, transfer: Transfer, entry: EntryPlan, histories: list[SliceHistory]) -> EntryPlan:
        position, attempt = transfer.position, self._journal.attempt
        reads, writes = [], []
        # An entry needs one slice, even if there is nothing to do in it.
        for number in [at for at, history in enumerate(histories) if any(history.gaps())] or [0]:
            read, write, history = (
                entry.reading.slices[number],
                entry.writing.slices[number],
                histories[number],
            )
            if read.key is None:
                gaps = [Gap(0, END, read.work)] if any(history.gaps()) else []
            else:
                gaps = [Gap(*gap, transfer.reader.narrow(read.work, *gap)) for gap in history.gaps()]
            remainder = Remainder(read.key, gaps, history.marks, self._journal.starting_again)
            pen = self._journal.store(self._destination(position, number)).pen
            reads.append(Slice(remainder, read.resource))
            writes.append(
                Slice(MarkedWork(write.work, pen, f"rows {position} {number} {attempt} "), write.resource)
            )
        expected = entry.reading.expected_rows
        done = sum(history.counts.records_read for history in histories)
        reading = structs.replace(
            entry.reading, slices=reads, expected_rows=None if expected is None else max(expected - done, 0)
        )
        return structs.replace(entry, reading=reading, writing=structs.replace(entry.writing, slices=writes))

    def _check_unmoved(self, transfer: Transfer) -> None:
        """Unless a single run has read it all."""
        position = transfer.position
        if position not in self._marks:
            return
        plan = self._plans[position]
        attempts = {attempt for marks in self._marks[position].values() for attempt, _ in marks}
        has_gaps = any(any(history.gaps()) for history in self._histories(position, plan, self._marks))
        if (has_gaps or attempts != {plan.attempt}) and (reason := transfer.reader.what_moved()):
            raise ConfigError(f"The job cannot resume exactly: {reason}", self._journal.starting_again)

    def _changed(self, what: str) -> ConfigError:
        return ConfigError(
            f"{what} changed since the unfinished run", f"Undo that to resume. {self._journal.starting_again}"
        )

    def _destination(self, position: int, slice_number: int) -> Destination:
        destinations = self._destinations[position]
        return destinations[slice_number if len(destinations) > 1 else 0]

    def _read_marks(self, records: Callable[[Store], dict[str, str]]) -> Marks:
        marks: Marks = {}
        for store in self._journal.stores:
            for item, detail in records(store).items():
                if item.startswith("rows "):
                    position, number, attempt, _ = map(int, item.split()[1:])
                    found = marks.setdefault(position, {}).setdefault(number, [])
                    found.append((attempt, self._journal.decode(detail, Mark)))
        return marks

    @staticmethod
    def _histories(position: int, plan: StoredPlan, marks: Marks) -> list[SliceHistory]:
        found = marks.get(position, {})
        return [SliceHistory(found.get(number, ()), keyed) for number, keyed in enumerate(plan.keyed)]

    def _first_untouched(self) -> int:
        """The first entry whose rows no later preSql or postSql may have removed."""
        first = 0
        for store in self._journal.stores:
            for item in self._journal.records(store):
                if item.startswith("step "):
                    _, position, _, option, _ = item.split()
                    convoy = self._convoys[0 if self._config.setting.together else int(position)]
                    after = convoy.transfers[-1].position + 1
                    first = max(first, after if option == "postSql" else convoy.transfers[0].position)
        return first

    def _check_rows_remain(self, plans: dict[int, StoredPlan], marks: Marks, first: int) -> None:
        least: Counter[tuple[Store, str]] = Counter()
        labels: dict[tuple[Store, str], str] = defaultdict(str)
        for position, plan in plans.items():
            for number, history in enumerate(
                self._histories(position, plan, marks) if position >= first else ()
            ):
                destination, written = self._destination(position, number), history.counts.records_written
                table = self._journal.store(destination), destination.table
                least[table] = (
                    least[table] + written if plan.adds_every_row else max(least[table], written > 0)
                )
                labels[table] = self._transfers[position].label
        # Once all rows are in, a copy renames its tables.
        may_be_gone = not self._owns_journal and all(map(self.is_loaded, self._convoys))
        for (store, name), rows in (+least).items():
            found = store.count_rows(name, int(rows))
            if (found or 0) < rows and not (found is None and may_be_gone):
                with naming(labels[store, name]):
                    raise ConfigError(
                        f"Table {name} has lost rows of the unfinished run, and has {found or 0:,} left",
                        self._journal.starting_again,
                    )

    def _check_nothing_lost(self, convoy: Convoy) -> None:
        """A server that restarts can lose its last commits, and the rows of unlogged tables."""
        marks = self._read_marks(lambda store: store.read("rows "))
        plans = {transfer.position: self._new_plans[transfer.position] for transfer in convoy.transfers}
        for position, plan in plans.items():
            if any(any(history.gaps()) for history in self._histories(position, plan, marks)):
                raise lost_commits()
        self._check_rows_remain(plans, marks, 0)


def _destinations(transfer: Transfer) -> Sequence[Destination]:
    if destinations := transfer.writer.destinations:
        return destinations
    with naming(transfer.label):
        raise ConfigError(
            f"{transfer.content.writer.name} cannot keep progress: that takes a table in MySQL, "
            "PostgreSQL or SQLite",
            "Run the job without --resume.",
        )


def _stored_plan(
    entry: EntryPlan, transfer: Transfer, attempt: int, definition: str, channels: int
) -> StoredPlan:
    reading, writing = entry.reading, entry.writing
    columns = [
        [
            (column.name, column.native_type, column.kind.value, column.precision, column.scale)
            for column in side
        ]
        for side in (transfer.source.columns, entry.intake.columns, writing.target_columns)
    ]
    return StoredPlan(
        attempt,
        definition,
        fingerprint(columns),
        channels,
        reading.layout or fingerprint([piece.work for piece in reading.slices]),
        [piece.key is not None for piece in reading.slices],
        writing.adds_every_row,
    )
