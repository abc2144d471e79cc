import errno
import os
import re
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.dataset as ds
import pytest

from fastdatax.connectors.files.publishing import Publisher, new_series
from fastdatax.errors import ConfigError, WriteError
from tests.jobs import connector, job


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out" / "dt=2024"


def staged(folder, text, mode="truncate", name="orders"):
    publisher = Publisher(str(folder), name, ".txt", mode)
    publisher.check()
    publisher.open()
    for number in range(2):
        Path(publisher.staging.part_path(new_series(), number, True)).write_text(text)
    return publisher


def finish(publisher):
    try:
        publisher.publish()
    finally:
        publisher.close()


def contents(folder):
    return sorted(path.read_text() for path in folder.iterdir())


def export(folder, rows, **setting):
    reader = connector("streamreader", sliceRecordCount=rows, column=[{"random": "100,100"}])
    writer = connector(
        "parquetwriter", path=str(folder), fileName="orders", writeMode="truncate", maxFileSize=1
    )
    return job(reader, writer, 2, **setting)


@pytest.mark.parametrize(
    ("mode", "after"), [("truncate", ["new"] * 2), ("append", ["new"] * 2 + ["old"] * 2)]
)
def test_write_modes(folder, mode, after):
    finish(staged(folder, "old"))
    publisher = staged(folder, "new", mode)
    assert [path.read_text() for path in folder.rglob("*.txt")] == ["old"] * 2
    finish(publisher)
    assert contents(folder) == after
    assert all(re.fullmatch(r"orders__[0-9a-f]{32}\.txt", name) for name in os.listdir(folder))


def test_non_conflict_refuses_at_the_start_and_at_the_end(folder):
    slower = staged(folder, "slower", "nonConflict")
    finish(staged(folder, "faster", "nonConflict"))
    with pytest.raises(ConfigError, match="already holds orders__"):
        finish(slower)
    with pytest.raises(ConfigError, match="already holds orders__"):
        Publisher(str(folder), "orders", ".txt", "nonConflict").check()
    assert contents(folder) == ["faster"] * 2


def test_truncate_removes_only_its_own_name(folder):
    others = ["orders_", "orders__x", "orders2", "order", "ordersX"]
    for name in others:
        finish(staged(folder, "kept", name=name))
    strangers = ["orders", "orders__notes.txt", f"orders__{'0' * 32}.txt.bak", f"orders__{'0' * 32}.csv"]
    for name in strangers:
        (folder / name).write_text("kept")
    (folder / "orders__0c9f6a3e_11aa_4bcd_8e2f_0123456789ab.snappy.txt").write_text("from DataX")
    finish(staged(folder, "new"))
    finish(staged(folder, "new", name="order."))
    assert contents(folder) == ["kept"] * (2 * len(others) + len(strangers)) + ["new"] * 4


def test_a_running_jobs_files_are_not_leftovers(folder):
    running = staged(folder, "first", "append")
    finish(staged(folder, "second"))
    finish(running)
    assert contents(folder) == ["first"] * 2 + ["second"] * 2


def test_of_jobs_that_truncate_at_once_one_remains_whole(folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: finish(staged(folder, str(number))), range(40)))
    first, second = contents(folder)
    assert first == second


@pytest.mark.parametrize("failing", range(4))
def test_an_error_while_publishing_restores_the_earlier_output(folder, monkeypatch, failing):
    finish(staged(folder, "old"))
    calls, rename = iter(range(99)), os.rename

    def unreliable(old, new):
        if next(calls) == failing:
            raise OSError(errno.EIO, "")
        rename(old, new)

    monkeypatch.setattr(os, "rename", unreliable)
    with pytest.raises(WriteError, match="Input/output error"):
        finish(staged(folder, "new"))
    assert contents(folder) == ["old"] * 2


@pytest.mark.parametrize(
    ("path", "name", "phrase"),
    [
        ("hdfs://nameservice/orders", "a", "not a local folder"),
        (f"{__file__}/below", "a", "not a folder"),
        ("out", "../a", "fileName"),
        ("out", "a" * 230, "fileName"),
    ],
)
def test_an_unusable_place_is_refused(path, name, phrase):
    with pytest.raises(ConfigError, match=phrase):
        Publisher(path, name, ".txt", "append").check()


def test_a_killed_job_shows_nothing_and_the_next_clears_up(cli, folder):
    cli.run(export(folder, 5)).succeeded()
    earlier = set(folder.iterdir())
    process = cli.start(export(folder, 10**9, speed={"channel": 2, "byte": 5_000_000}))
    while process.poll() is None and len(list(folder.rglob("*.part"))) < 3:
        time.sleep(0.02)
    process.kill()
    process.communicate()
    assert list(folder.rglob("*.part"))
    assert set(folder.rglob("*.parquet")) == set(folder.rglob("orders*")) == earlier
    assert ds.dataset(folder).count_rows() == 10
    cli.run(export(folder, 7)).succeeded()
    assert {path.suffix for path in folder.iterdir()} == {".parquet"}
    assert ds.dataset(folder).count_rows() == 14


def test_a_file_that_cannot_grow_fails_the_job_and_keeps_the_earlier_output(cli, folder):
    cli.run(export(folder, 5)).succeeded()
    earlier = set(folder.iterdir())
    definition = export(folder, 600_000)
    del definition["job"]["content"][0]["writer"]["parameter"]["maxFileSize"]
    limit = (40 << 20, 40 << 20)
    process = cli.start(definition, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    cli.finish(process).failed("File too large", "No file was published")
    assert set(folder.iterdir()) == earlier
