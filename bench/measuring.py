"""Times whole processes."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psutil
import pyarrow.ipc

import fastdatax
from tests.jobs import connector

IS_QUICK = bool(os.environ.get("FASTDATAX_BENCH_QUICK"))
ROUNDS = int(os.environ.get("FASTDATAX_BENCH_ROUNDS") or IS_QUICK)  # 0 leaves it to each case


class Build:
    """The fastdatax that is being measured."""

    folder = Path(sys.executable).parent

    @classmethod
    def command(cls, *arguments):
        return [cls.folder / "fastdatax", *arguments]

    @classmethod
    def script(cls, code):
        return [cls.folder / "python", "-P", "-c", f"import fastdatax\n{code}"]


@dataclass
class Series:
    """Repeated runs of one contender."""

    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    rss: list[int] = field(default_factory=list)

    def process(self, *command):
        self.processes([command])

    def processes(self, commands):
        """One after another. CPU time includes the processes that a command started and waited for."""
        start, cpu = time.perf_counter(), 0
        for command in commands:
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            threading.Thread(target=self._sample, args=(psutil.Process(process.pid),), daemon=True).start()
            with process.stderr:
                errors = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
            cpu += usage.ru_utime + usage.ru_stime
            process.returncode = os.waitstatus_to_exitcode(status)
            assert process.returncode == 0, errors.decode()
        self.wall.append(time.perf_counter() - start)
        self.cpu.append(cpu)

    def call(self, function):
        start = time.perf_counter()
        function()
        self.wall.append(time.perf_counter() - start)

    @property
    def seconds(self):
        return median(self.wall)

    @property
    def cpu_seconds(self):
        return median(self.cpu) if self.cpu else None

    @property
    def megabytes(self):
        return max(self.rss) / 1e6 if self.rss else None

    def _sample(self, process):
        """RSS counts shared pages twice, but reading PSS would slow a large process down."""
        while not time.sleep(0.25) and process.is_running():
            with suppress(psutil.Error):
                self.rss.append(sum(member.memory_info().rss for member in _family(process)))


def _family(process):
    return [process, *process.children(recursive=True)]


def repeat(benchmark, one_round, rounds=3):
    benchmark.pedantic(one_round, rounds=ROUNDS or rounds)


def side_by_side(benchmark, command, before_each, rounds=3):
    """Each round runs the rivals in `before_each`, then the command."""
    ours = Series()
    benchmark.pedantic(lambda: ours.process(*command), setup=before_each, rounds=ROUNDS or rounds)
    return ours


def peer_command(name, *arguments):
    return [sys.executable, Path(__file__).with_name(f"peer_{name}.py"), *map(str, arguments)]


def save_as_arrow(url, table, path):
    with fastdatax.read(url, table) as reader, pyarrow.ipc.new_file(path, reader.schema) as saving:
        for batch in reader:
            saving.write_batch(batch)


def holding(path):
    """Code that maps an Arrow file as the table `rows`."""
    return f"import pyarrow as pa\nrows = pa.ipc.open_file(pa.memory_map('{path}')).read_all()\n"


def parquet_writer(folder):
    return connector("parquetwriter", path=str(folder / "out"), fileName="orders", writeMode="truncate")


def job_command(folder, definition, *flags, name="job"):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(definition))
    return Build.command("run", path, "--report", folder / "report.json", *flags)


def last_report(folder):
    return json.loads((folder / "report.json").read_text())


def rows_written(folder):
    return last_report(folder)["records_written"]


def peak_pss(command):
    """The most memory, in MB, that the command's processes held together. Sampled 20 times a second."""
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(member.memory_full_info().pss for member in _family(process)))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 1e6
