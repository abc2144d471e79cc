"""Progress and profiles of real jobs."""

import json
import os
import pty
import re
import signal
import stat
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.jobs import connector, job
from tests.report.jobs import database, discarded, generated

WAITING_INSERTS = "select 1 from information_schema.processlist where db = database() and info like 'insert%'"


def throttled(rows=1000, **more):
    return job(generated(rows), discarded(), speed={"channel": 1, "record": 1000}, **more)


def profiled(cli, definition):
    report = cli.run(definition, "--profile").succeeded().report
    return report["bottleneck"], report["profile"]


def read_terminal(fd, until=None):
    shown = b""
    with suppress(OSError):  # Linux ends a pty with EIO.
        while not (until and until in shown) and (chunk := os.read(fd, 4096)):
            shown += chunk
    return shown


@pytest.mark.parametrize("interrupt", [False, True])
def test_a_terminal_shows_live_progress_and_gets_its_cursor_back(cli, monkeypatch, interrupt):
    monkeypatch.setenv("TERM", "xterm-256color")
    ours, theirs = pty.openpty()
    process = cli.start(throttled(100_000 if interrupt else 2000), stderr=theirs)
    os.close(theirs)
    try:
        shown = read_terminal(ours, until=b" left")
        assert b"rows/s" in shown and b" left" in shown
        if interrupt:
            process.send_signal(signal.SIGINT)
        shown += read_terminal(ours)
        process.communicate(timeout=30)
    finally:
        process.kill()
        os.close(ours)
    assert process.returncode == (130 if interrupt else 0)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l")
    assert (b"Stopped after" if interrupt else b"2,000 written") in shown.rsplit(b"\x1b[2K")[-1]


def test_a_pipe_gets_plain_lines(cli):
    run = cli.run(throttled(core={"container": {"job": {"reportInterval": 200}}})).succeeded()
    assert run.stderr.count("] schedule: ") >= 2
    assert "\x1b" not in run.stderr
    assert "bottleneck" not in run.report


def test_a_speed_limit_is_named(cli):
    bottleneck, profile = profiled(cli, throttled())
    assert (bottleneck, profile["advice"]) == ("throttle", "Raise or remove job.setting.speed.record.")


def test_a_sleeping_writer_is_the_target(cli):
    definition = job(generated(100), discarded(sleepTime=2, recordNumBeforeSleep=5))
    assert profiled(cli, definition)[0] == "target"


def test_making_up_values_is_cpu(cli):
    columns = [{"type": "string", "random": "5,30"}]
    assert profiled(cli, job(generated(30_000_000, columns), discarded()))[0] == "cpu"


def test_a_costly_sqlite_query_is_the_source(cli, tmp_path):
    query = "with n(i) as (select 1 union all select i + 1 from n where i < 6e6) select max(i) from n"
    entry = {"jdbcUrl": [database(tmp_path / "source.db", "create table t (a)")], "querySql": [query]}
    assert profiled(cli, job(connector("sqlitereader", connection=[entry]), discarded()))[0] == "source"


def test_a_locked_table_is_the_target(cli, mysql):
    mysql.execute("create table t (a bigint, b text) engine=InnoDB")
    with closing(mysql.server.connect(mysql.name)) as holder:
        holder.run("begin")
        holder.run("select * from t for update")
        process = cli.start(job(generated(100), mysql.writer("t")), "--profile")
        while process.poll() is None and not mysql.rows(WAITING_INSERTS):
            time.sleep(0.05)
        time.sleep(2)
    assert cli.finish(process).succeeded().report["bottleneck"] == "target"


def test_a_slow_query_is_the_source_and_its_one_reader_feeds_all_writers(cli, mysql):
    mysql.execute("create table t (id int); insert into t values (1), (2), (3), (4)")
    reader = mysql.reader(querySql="select id, sleep(0.5) from t")
    bottleneck, profile = profiled(cli, job(reader, discarded(), channel=2))
    assert bottleneck == "source"
    assert "querySql" in profile["advice"]
    assert [thread["side"] for thread in profile["threads"]] == ["reader", "writer", "writer"]


def test_the_trace_setting_saves_a_private_profile_of_even_a_tiny_job(cli):
    run = cli.run(job(generated(10), discarded(), core={"container": {"trace": {"enable": "true"}}}))
    profile = run.succeeded().report["profile"]
    page = Path(profile["page"])
    assert page.is_relative_to(cli.state) and str(page) in run.stderr
    assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700
    events = json.loads(Path(profile["trace"]).read_text())["traceEvents"]
    assert {"init", "schedule", "post", "reading", "writing"} <= {event["name"] for event in events}


def test_an_interrupted_job_keeps_its_profile(cli):
    process = cli.start(throttled(100_000, core={"container": {"job": {"reportInterval": 100}}}), "--profile")
    next(line for line in process.stderr if re.search(r"\d,\d{3} rows read", line))
    process.terminate()
    report = cli.finish(process).report
    assert (report["status"], report["bottleneck"]) == ("failed", "throttle")
    assert "The job failed" in Path(report["profile"]["page"]).read_text()
