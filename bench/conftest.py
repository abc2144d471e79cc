from pathlib import Path

import pytest

from tests.mysql.server import throwaway_server

SERVER_OPTIONS = ("--innodb-buffer-pool-size=4G", "--innodb-log-file-size=2G", "--skip-log-bin")
_FIGURES = pytest.StashKey[list[str]]()


@pytest.fixture(scope="session")
def orders():
    with throwaway_server(*SERVER_OPTIONS, tls=False) as server, server.database() as database:
        database.execute(Path(__file__).with_name("orders.sql").read_text())
        [(database.row_count,)] = database.rows("SELECT COUNT(*) FROM orders")
        yield database


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTDATAX_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def record(request, benchmark):
    def record(case, ours, against, theirs, unit="s", goal=None):
        benchmark.extra_info[case] = {"fastdatax": ours, against: theirs}
        line = f"{case:<38}{ours:8.3f} {unit:<3}{ours / theirs:5.2f} x {against} ({theirs:.3f} {unit})"
        request.config.stash.setdefault(_FIGURES, []).append(line + (f", goal {goal}" if goal else ""))

    return record


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("side by side")
    for line in config.stash.get(_FIGURES, []):
        terminalreporter.line(line)
