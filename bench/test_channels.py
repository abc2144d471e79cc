"""How channels and groups share the cores and the GIL, on the orders table."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.files import csv_writer
from bench.measuring import (
    Series,
    job_command,
    parquet_writer,
    peak_pss,
    repeat,
    rows_written,
    side_by_side,
)
from bench.orders import ROWS
from tests.jobs import job

each_source = pytest.mark.parametrize("source", ["mysql", "postgresql"], indirect=True)


@each_source
def test_channels_and_groups(request, benchmark, record, source, tmp_path):
    copies = round(request.config.getoption("scale"))

    def command(channels, in_a_group=5):
        core = {"container": {"taskGroup": {"channel": in_a_group}}}
        reader, writer = source.reader(["orders"] * copies), parquet_writer(tmp_path)
        return job_command(tmp_path, job(reader, writer, channels, core, consistency="none"))

    runs = {layout: Series() for layout in ((2,), (64,), (5, 5), (5, 1))}

    def one_round():
        for layout, series in runs.items():
            shutil.rmtree(tmp_path / "out", ignore_errors=True)
            series.process(*command(*layout))
            assert rows_written(tmp_path) == ROWS * copies

    repeat(benchmark, one_round)
    case = f"{source.name} to Parquet"
    record(f"{case}, 64 channels", runs[64,], "2 channels", runs[2,], goal=1.3)
    record(f"{case}, 64 channels, for each", peak_pss(command(64)) / 64, "2", peak_pss(command(2)) / 2, "MB")
    record(f"{case}, 5 channels in one group", runs[5, 5], "five groups", runs[5, 1], goal=1.1)


@pytest.mark.parametrize(("source", "target"), [("typed CSV", "Parquet"), ("Parquet", "gzip CSV")])
def test_two_channels_against_one(benchmark, record, files, source, target, tmp_path):
    """One channel already has two threads, so it leaves a core idle only if one side has most of the work."""
    writer = parquet_writer(tmp_path) if target == "Parquet" else csv_writer(tmp_path, compress="gzip")

    def command(channels):
        return job_command(tmp_path, job(files.reader(source), writer, channels), name=str(channels))

    one = Series()
    two = side_by_side(benchmark, command(2), lambda: one.process(*command(1)))
    assert rows_written(tmp_path) == ROWS
    record(f"{source} to {target}, 2 channels", two, "1 channel", one, goal=round(1 / 1.8, 2))


def test_gil(benchmark, record, mysql, postgresql, files, tmp_path):
    """py-spy keeps the samples in which a channel's thread holds the GIL."""
    rate, samples = 200, tmp_path / "samples"
    spy = [Path(sys.executable).with_name("py-spy"), "record", "--gil", "--subprocesses", "--nonblocking"]
    spy += ["--rate", str(rate), "--format", "raw", "--output", samples, "--"]
    paths = {
        "MySQL to PostgreSQL": (mysql.reader("orders"), postgresql.writer("copied")),
        "PostgreSQL to MySQL": (postgresql.reader("orders"), mysql.writer("copied")),
        "MySQL to Parquet": (mysql.reader("orders"), parquet_writer(tmp_path)),
        "PostgreSQL to CSV": (postgresql.reader("orders"), csv_writer(tmp_path)),
        "CSV to Parquet": (files.reader("typed CSV"), parquet_writer(tmp_path)),
    }

    def measure():
        for name, sides in paths.items():
            command, plain = job_command(tmp_path, job(*sides, channel=2)), Series()
            for run in (
                plain.process,
                lambda *command: subprocess.run([*spy, *command], capture_output=True),
            ):
                mysql.new_target()
                postgresql.new_target()
                run(*command)
                assert rows_written(tmp_path) == ROWS
            stacks = [line.rpartition(" ") for line in samples.read_text().splitlines()]
            held = sum(int(count) for stack, _, count in stacks if "channel.py" in stack) / rate
            record(f"GIL held, {name}", held, "its CPU time", plain.cpu_seconds, goal=0.1)

    benchmark.pedantic(measure)
