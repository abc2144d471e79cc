"""A target that is locked, and messages that nobody reads."""

import fcntl
import json
import os
import select

import pytest

from tests.faults.scene import in_doubt, wait_until
from tests.jobs import Run, job

PATIENCE = 10


def copy(scene, **setting):
    return job(scene.database.reader("source"), scene.database.writer("target"), 2, **setting)


def terminated(cli, process):
    process.terminate()
    try:
        process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == 143
    return Run(143, "", "", json.loads(cli.report_file.read_text()))


@pytest.fixture
def full_pipe():
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    yield writing
    os.close(reading)
    os.close(writing)


def test_a_locked_target_is_named_and_timed_out(scene, cli):
    scene.fill(100)
    with scene.locked_target():
        run = cli.run(copy(scene, stallTimeout=3)).failed("stallTimeout", "waiting for the target")
    scene.assert_counts_agree(run)


@pytest.mark.parametrize("is_heard", [True, False])
def test_sigterm_ends_a_job_whose_target_is_locked(scene, cli, full_pipe, is_heard):
    scene.fill(100)
    with scene.locked_target():
        process = cli.start(copy(scene), **({} if is_heard else {"stderr": full_pipe}))
        wait_until(lambda: scene.sessions(scene.is_blocked))
        run = terminated(cli, process)
    assert (run.report["records_written"], in_doubt(run)) == (0, 0)
    scene.assert_counts_agree(run)


def test_sigterm_ends_a_flood_of_rejects_that_nobody_reads(scene, cli):
    scene.fill(10_000, target="id INT CHECK (id < 0), v TEXT")
    show_all = {"statistics": {"collector": {"plugin": {"maxDirtyNumber": -1}}}}
    reading, writing = os.pipe()
    process = cli.start(copy(scene, core=show_all), stdout=writing, stderr=writing)
    wait_until(lambda: not select.select([], [writing], [], 0)[1])
    assert terminated(cli, process).report["status"] == "failed"
    os.close(reading)
    os.close(writing)
