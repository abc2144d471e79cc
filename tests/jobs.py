"""Builds job files and runs them through the installed command, as users do."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("fastdatax"))


def connector(name, **parameter):
    return {"name": name, "parameter": parameter}


def job(reader, writer, channel=1, core=None, **setting):
    setting = {"speed": {"channel": channel}, **setting}
    return {"core": core, "job": {"setting": setting, "content": [{"reader": reader, "writer": writer}]}}


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict | None

    def succeeded(self):
        assert self.status == 0, self.stderr
        return self

    def failed(self, *phrases):
        assert self.status == 1, self.stderr
        for phrase in phrases:
            assert phrase in self.stderr, self.stderr
        return self

    @property
    def rejected(self):
        """The saved rows, each with `side`, `reason` and `values`."""
        return [json.loads(line) for line in Path(self.report["rejected_file"]).read_text().splitlines()]


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.job_file = folder / "job.json"
        self.report_file = folder / "report.json"
        self.state = folder / "state"

    def start(self, definition, *flags, command="run", **popen):
        text = definition if isinstance(definition, str) else json.dumps(definition)
        self.job_file.write_text(text, encoding="utf-8")
        self.report_file.unlink(missing_ok=True)
        report = ["--report", self.report_file] if command == "run" else []
        return subprocess.Popen(
            [COMMAND, command, self.job_file, *report, *flags],
            env={**os.environ, "FASTDATAX_STATE_DIR": str(self.state)},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **popen},
        )

    def finish(self, process, timeout=120):
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            process.kill()
        assert "Traceback" not in stderr, stderr
        report = json.loads(self.report_file.read_text()) if self.report_file.exists() else None
        return Run(process.returncode, stdout, stderr, report)

    def run(self, definition, *flags):
        return self.finish(self.start(definition, *flags))

    def start_between(self, command, source, target, *flags):
        """Starts `copy` or `verify`. Each side is a test database, a path or a URL."""
        self.report_file.unlink(missing_ok=True)
        sides = [getattr(side, "location", side) for side in (source, target)]
        return subprocess.Popen(
            [COMMAND, command, *sides, "--report", self.report_file, *map(str, flags)],
            env={**os.environ, "FASTDATAX_STATE_DIR": str(self.state)},
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def copy(self, source, target, *flags):
        return self.finish(self.start_between("copy", source, target, *flags))

    def verify(self, source, target, *flags):
        return self.finish(self.start_between("verify", source, target, *flags))

    def plan(self, definition, *flags):
        return self.finish(self.start(definition, *flags, command="plan"))


def constant_rows(count, *values):
    columns = [{"type": "string", "value": value} for value in values or ["row"]]
    return connector("streamreader", sliceRecordCount=count, column=columns)


def discard():
    return connector("streamwriter", print=False)


def printed():
    return connector("streamwriter")


def together(entries, channel=2, core=None, **setting):
    """`entries` has the reader and the writer for each name."""
    content = [
        {"name": name, "reader": reader, "writer": writer} for name, (reader, writer) in entries.items()
    ]
    setting = {"speed": {"channel": channel}, "together": True, **setting}
    return {"core": core, "job": {"setting": setting, "content": content}}
