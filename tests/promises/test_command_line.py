"""What the command line says about mistakes, and where its passwords do not show."""

import json
import os
import resource
import subprocess
import time
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest

from tests.jobs import COMMAND, connector, constant_rows, job

SECRET = "hunter2"


def command(*words, **options):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, timeout=60, **options)


@pytest.fixture
def shop(new_database):
    database = new_database("sqlite")
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    return database


def test_the_version():
    assert command("--version").stdout == f"fastdatax {version('fastdatax')}\n"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("copy a b --verfy", "Did you mean --verify?"),
        ("copy a b --if_exists=append", "Did you mean --if-exists?"),
        ("copy a b --jobs 4", "Did you mean --channels?"),
        ("copy a b --table x y", "a --table of its own"),
        ("copy a b --zzz", "copy --help"),
        ("verify a b --resume", "a flag of run and copy"),
        ("copy a b --bytes-per-second 10Q", "such as 5000, 10k"),
        (f"copy a b --password {SECRET}", "login in the URL"),
        (f"copy a b -p{SECRET}", "copy --help"),
        (f"copy a b --channels app:{SECRET}@db", "--channels"),
        (f"copy a b --verify=app:{SECRET}@db", "--verify"),
        (f"app:{SECRET}@tcp(db)/shop", "choose from"),
        (f"run job.json -Dpw={SECRET}", "one quoted word"),
        (f"run job.json --p=-Dpw={SECRET}", "--params"),
        (f"datax --jobid -Dpw={SECRET} job.json", "--jobid"),
    ],
)
def test_a_wrong_word_gets_apt_advice_and_no_password_is_repeated(words, advice):
    done = command(*words.split())
    assert done.returncode == 2
    assert advice in done.stderr.splitlines()[-1]
    assert SECRET not in done.stderr


def test_a_url_in_the_place_of_a_job_is_not_repeated():
    for name in ("run", "check"):
        done = command(name, f"mysql://app:{SECRET}@db/shop")
        assert done.returncode == 1
        assert SECRET not in done.stdout + done.stderr


def test_limits_take_units(shop):
    flags = ("--bytes-per-second", "1.5MiB", "--rows-per-second", "10k", "--error-limit", "1M")
    done = command("copy", shop.location, f"{shop.location}.new.db", "--print-job", *flags)
    setting = json.loads(done.stdout)["job"]["setting"]
    assert setting["speed"] == {"byte": "1572864", "record": "10000"}
    assert setting["errorLimit"] == {"record": "1000000"}


@pytest.mark.parametrize(
    ("way", "variables"),
    [("run", None), ("datax.py", None), ("copy", None), ("run", {}), ("copy", {"LC_CTYPE": "C"})],
)
def test_no_process_shows_a_password(shop, tmp_path, way, variables):
    path = tmp_path / "job.json"
    slow = connector("streamwriter", print=False, sleepTime=60, recordNumBeforeSleep=1)
    path.write_text(json.dumps(job(constant_rows(2, "${pw}"), slow)))
    words = {
        "run": [COMMAND, "run", path, "-p", f"-Dday=1 -Dpw={SECRET}"],
        "datax.py": [Path(COMMAND).with_name("datax.py"), f"-p-Dpw={SECRET}", "-j", f"-Dk={SECRET}", path],
        "copy": [COMMAND, "copy", shop.location, tmp_path / f"key={SECRET}", "--bytes-per-second", "1"],
    }[way]
    usual = {**os.environ, "JOB_MARK": "1", "FASTDATAX_STATE_DIR": str(tmp_path)}
    environment = usual if variables is None else variables
    with psutil.Popen(words, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not (children := process.children()):
                assert process.poll() is None
                time.sleep(0.01)
            assert SECRET not in str([each.cmdline() for each in (process, *children)])
            assert str(words[2] if way != "datax.py" else path) in " ".join(process.cmdline())
            assert process.name() == "fastdatax"
            assert process.environ().get("JOB_MARK") == environment.get("JOB_MARK")
        finally:
            process.kill()


@pytest.mark.parametrize("megabytes", [60, 80, 150])
def test_a_memory_cap_is_named(shop, tmp_path, megabytes):
    cap = (megabytes * 10**6,) * 2
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, cap)}
    done = command("copy", shop.location, tmp_path / "out", **limited)
    assert done.returncode == 1
    assert f"`ulimit -v`, which allows a process {megabytes} MB" in done.stderr
    assert "Traceback" not in done.stderr
    assert "fault in fastdatax" not in done.stderr


def test_one_moment_is_not_promised_for_tables_without_snapshots(cli, new_database, tmp_path):
    source = new_database("mysql")
    source.execute("CREATE TABLE plain (id int) ENGINE=MyISAM")
    source.execute("CREATE TABLE safe (id int)")
    said = cli.copy(source, tmp_path / "out", "--channels", 2).succeeded().stderr
    assert "The source was not read as of one moment" in said
    assert "all tables, as of one moment" not in said


def test_a_url_in_the_place_of_the_report_shows_no_password(shop, tmp_path):
    done = command("copy", "--report", f"mysql://app:{SECRET}@db/shop", shop.location, tmp_path / "out")
    assert "Cannot write the report" in done.stderr
    assert SECRET not in done.stderr
