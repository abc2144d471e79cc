"""Times whole processes, and keeps the figures for the table at the end."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psutil

from tests.jobs import COMMAND, connector

ROUNDS = 3


@dataclass
class Series:
    """Repeated runs of one contender."""

    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    def process(self, *command):
        """CPU time includes the processes that the command started and waited for."""
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        with process.stderr:
            errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        self.wall.append(time.perf_counter() - start)
        self.cpu.append(usage.ru_utime + usage.ru_stime)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == 0, errors.decode()

    def call(self, function):
        start = time.perf_counter()
        function()
        self.wall.append(time.perf_counter() - start)

    @property
    def seconds(self):
        return median(self.wall)

    @property
    def cpu_seconds(self):
        return median(self.cpu)


def side_by_side(benchmark, command, before_each, rounds=ROUNDS):
    """Each round runs the rivals in `before_each`, then the command."""
    ours = Series()
    benchmark.pedantic(lambda: ours.process(*command), setup=before_each, rounds=rounds)
    return ours


def peer_command(name, *arguments):
    return [sys.executable, Path(__file__).with_name(f"peer_{name}.py"), *map(str, arguments)]


def parquet_writer(folder):
    return connector("parquetwriter", path=str(folder / "out"), fileName="orders", writeMode="truncate")


def job_command(folder, definition, *flags, name="job"):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(definition))
    return [COMMAND, "run", path, "--report", folder / "report.json", *flags]


def rows_written(folder):
    return json.loads((folder / "report.json").read_text())["records_written"]


def peak_pss(command):
    """The most memory, in MB, that the command's processes held together. Sampled 20 times a second."""
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1e6
