"""Loads through each interface: plain, upserts, rejects, a slow link and TLS. `--scale` adds rows."""

import shlex
import shutil
import subprocess
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace

import pytest

from bench.measuring import (
    Build,
    Series,
    holding,
    job_command,
    last_report,
    peer_command,
    repeat,
    save_as_arrow,
)
from bench.orders import ROWS, at_once, digest, mysql_orders, orders_sql, postgresql_orders
from tests.jobs import job
from tests.slow_link import slow_link

each_engine = pytest.mark.parametrize("engine", ["mysql", "postgresql"])
# psql and fastdatax encrypt unasked.
_CONNECTORX_TLS = {"mysql": "?ssl-mode=REQUIRED", "postgresql": "?sslmode=require"}


@pytest.fixture(scope="module")
def rows(request):
    return round(ROWS // 6 * request.config.getoption("scale"))


@contextmanager
def parts(mysql, postgresql, rows):
    """On each server, a database whose orders table has that many rows."""
    with mysql.database.server.database() as first, postgresql.database.server.database() as second:
        first.execute(orders_sql(rows))
        subprocess.run(
            Build.command("copy", first.location, second.location), check=True, capture_output=True
        )
        second.execute("VACUUM ANALYZE")
        yield {"mysql": first, "postgresql": second}


@pytest.fixture(scope="module")
def plain(mysql, postgresql, rows):
    with parts(mysql, postgresql, rows) as sources:
        yield sources


@pytest.fixture(scope="module")
def secure(ready_files, rows):
    (folder := ready_files / "tls").mkdir()
    folder.chmod(0o777)
    with (
        mysql_orders(folder, tls=True) as mysql,
        postgresql_orders(folder, mysql, tls=True) as postgresql,
        parts(mysql, postgresql, rows) as sources,
    ):
        mysql.execute("SET GLOBAL require_secure_transport = ON")
        yield sources
        mysql.execute("SET GLOBAL require_secure_transport = OFF")


def mysql_pipe(source, target, condition, clash):
    def client(program, database, *arguments):
        server = database.server
        login = [f"-h{server.host}", f"-P{server.port}", f"-u{server.user}", f"-p{server.password}"]
        login += ["--ssl"] * bool(server.ca_file)
        return shlex.join([program, *login, "--default-character-set=utf8mb4", database.name, *arguments])

    verb = {"": [], "upsert": ["--replace"], "reject": ["--insert-ignore"]}[clash]
    flags = ["--single-transaction", "--no-create-info", "--skip-add-locks", "--no-autocommit", *verb]
    flags += ["--skip-disable-keys"]  # or each connection would wait for the other's transaction
    return client("mariadb-dump", source, "orders", "-w", condition, *flags), client("mariadb", target)


def postgresql_pipe(source, target, condition, clash):
    def psql(database, *statements):
        return shlex.join(["psql", "-X1", "-d", database.location, *(f"-c{each}" for each in statements)])

    load = ["COPY orders FROM STDIN (FORMAT binary)"]
    if clash:
        names = source.rows("SELECT column_name FROM information_schema.columns WHERE table_name = 'orders'")
        update = "UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for (name,) in names if name != "id")
        action = update if clash == "upsert" else "NOTHING"
        load = [
            "CREATE TEMPORARY TABLE staged (LIKE orders)",
            "COPY staged FROM STDIN (FORMAT binary)",
            f"INSERT INTO orders TABLE staged ON CONFLICT (id) DO {action}",
        ]
    export = f"COPY (SELECT * FROM orders WHERE {condition}) TO STDOUT (FORMAT binary)"
    return psql(source, export), psql(target, *load)


def pipes(source, target, conditions, clash="", form="{export} | {load}"):
    """The server's own clients, on a connection for each condition. They keep no rejected row."""
    pipe = mysql_pipe if source.server.scheme == "mysql" else postgresql_pipe
    halves = [pipe(source, target, condition, clash) for condition in conditions]
    lines = [form.format(export=export, load=load, half=half) for half, (export, load) in enumerate(halves)]
    return lambda: at_once(lambda line: Series().process("bash", "-o", "pipefail", "-c", line), lines)


def loads(source, target, rows, clash, folder):
    """Our command for each interface."""
    upsert = "update" if source.server.scheme == "mysql" else "update (id)"
    writer = target.writer("orders", writeMode=upsert if clash == "upsert" else "insert")
    if_exists, limit = "upsert" if clash == "upsert" else "append", rows // 100 if clash == "reject" else 0
    definition = job(source.reader("orders"), writer, channel=2, errorLimit={"record": limit})
    flags = ["--channels=2", f"--if-exists={if_exists}", f"--error-limit={limit}"]
    options = {"channels": 2, "if_exists": if_exists, "error_limit": limit}
    return {
        "run": job_command(folder, definition),
        "copy": Build.command("copy", source.location, target.location, *flags),
        "write": Build.script(
            holding(folder / "orders.arrow")
            + f"fastdatax.write(rows, '{target.location}', 'orders', **{options})"
        ),
    }


def race(benchmark, record, name, source, rows, folder, clash="", reach=lambda database: database):
    """Between two databases of one server. `reach` gives the way to each."""
    runs, is_mysql = defaultdict(Series), source.server.scheme == "mysql"
    save_as_arrow(source.location, "orders", folder / "orders.arrow")
    expected = digest(source, "orders")
    with source.server.database() as target:
        ends = reach(source), reach(target)
        creating = Build.command("copy", source.location, target.location)
        subprocess.run(creating, check=True, capture_output=True)
        halves, dump = (f"id <= {rows // 2}", f"id > {rows // 2}"), f"{folder}/dump{{half}}"
        pipes(source, target, halves, clash, "{export} > " + dump)()

        def timed(case, run):
            if clash == "upsert":
                target.execute("UPDATE orders SET quantity = 0")
            else:
                target.execute("TRUNCATE orders")
            if clash == "reject":
                pipes(source, target, ["id % 100 = 0"])()
            if not is_mysql:
                target.execute("VACUUM orders")
                target.execute("CHECKPOINT")
            run(runs[case])
            assert digest(target, "orders") == expected

        def one_round():
            timed("pipes", lambda series: series.call(pipes(*ends, halves, clash)))
            timed("a ready dump", lambda series: series.call(pipes(*ends, halves, clash, "{load} < " + dump)))
            for interface, command in loads(*ends, rows, clash, folder).items():
                timed(interface, lambda series, command=command: series.process(*command))
            if not clash:
                url = ends[0].location
                peer_url = url + (_CONNECTORX_TLS[source.server.scheme] if source.server.ca_file else "")
                runs["ConnectorX"].process(*peer_command("connectorx", peer_url, rows))
                reading = (
                    f"fastdatax.read('{url}', 'orders', channels=2, consistency='none').read_all().num_rows"
                )
                runs["read"].process(*Build.script(f"assert {reading} == {rows}"))

        repeat(benchmark, one_round)
    assert last_report(folder)["records_dirty"] == rows // 100 * (clash == "reject")
    shutil.rmtree(folder)
    for interface in ("run", "copy", "write") if clash else ("run", "copy", "write", "read"):
        rival = {"read": "ConnectorX", "write": "a ready dump"}.get(interface, "pipes")
        case = f"{name}: {interface}, {'MySQL' if is_mysql else 'PostgreSQL'}"
        record(case, runs[interface], rival, runs[rival], goal=1)


@each_engine
def test_plain(benchmark, record, plain, engine, rows, tmp_path):
    race(benchmark, record, "A plain load", plain[engine], rows, tmp_path)


@each_engine
def test_upserts(benchmark, record, plain, engine, rows, tmp_path):
    race(benchmark, record, "Upserts on a full table", plain[engine], rows, tmp_path, "upsert")


@each_engine
def test_rejects(benchmark, record, plain, engine, rows, tmp_path):
    race(benchmark, record, "1% duplicate keys", plain[engine], rows, tmp_path, "reject")


@each_engine
def test_distance(benchmark, record, plain, engine, rows, tmp_path):
    with ExitStack() as stack:

        def far(database):
            distant, port = copy(database), stack.enter_context(slow_link(database.server, 0.02))
            distant.server = replace(database.server, port=port)
            return distant

        race(benchmark, record, "20 ms away", plain[engine], rows, tmp_path, reach=far)


@each_engine
def test_tls(benchmark, record, secure, engine, rows, tmp_path):
    race(benchmark, record, "TLS", secure[engine], rows, tmp_path)
