import json
import time
from collections import namedtuple
from pathlib import Path

import pytest

from tests.jobs import connector, job

Row = namedtuple("Row", "slice id text_bytes time")


class Stage:
    """Builds jobs on the scripted connectors, and reads what they logged."""

    def __init__(self, folder):
        self.folder = folder

    def job(self, reader=None, writer=None, **setting):
        return job(
            connector("scriptedreader", folder=str(self.folder), **reader or {}),
            connector("scriptedwriter", folder=str(self.folder), **writer or {}),
            **setting,
        )

    def steps(self):
        path = self.folder / "steps"
        return path.read_text().splitlines() if path.exists() else []

    def wait_for(self, step, count=1):
        deadline = time.monotonic() + 60
        while self.steps().count(step) < count:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def rows_by_channel(self):
        return [
            [Row(*map(float, line.split())) for line in path.read_text().splitlines()]
            for path in self.folder.glob("rows-*")
        ]

    def rows(self):
        return [row for rows in self.rows_by_channel() for row in rows]


@pytest.fixture
def stage(tmp_path, monkeypatch):
    for role in ("Reader", "Writer"):
        folder = tmp_path / f"conf/plugins/scripted{role.lower()}"
        folder.mkdir(parents=True)
        plugin = {"job": f"scripted:{role}Job", "task": f"scripted:{role}Task"}
        (folder / "plugin.json").write_text(json.dumps(plugin))
    monkeypatch.setenv("FASTDATAX_CONF_DIR", str(tmp_path / "conf"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    return Stage(tmp_path)
