"""A table of accounts, and transfers between them that never change its total."""

import random
import threading
import time
from contextlib import contextmanager

from tests.jobs import job

ACCOUNTS = 20_000
TOTAL = ACCOUNTS * 100


def open_accounts(database, options=""):
    database.execute(f"CREATE TABLE accounts (id int PRIMARY KEY, balance int) {options}")
    values = ", ".join(f"({number}, 100)" for number in range(ACCOUNTS))
    database.execute(f"INSERT INTO accounts VALUES {values}; CREATE TABLE copied (id int, balance int)")


def copy_job(database, consistency="snapshot", **reader):
    """Throttled, so that many transfers fall between the first range and the last."""
    source = database.reader("accounts", splitPk="id", **reader)
    speed = {"channel": 3, "record": 2 * ACCOUNTS}
    return job(source, database.writer("copied"), consistency=consistency, speed=speed)


def assert_whole(database):
    [totals] = database.rows("SELECT count(*), count(DISTINCT id), sum(balance) FROM copied")
    assert totals == (ACCOUNTS, ACCOUNTS, TOTAL)


@contextmanager
def transfers(database, setup):
    """Fails if a transfer fails, so `setup` can turn waiting for a lock into an error."""
    stop, done, errors = threading.Event(), [], []

    def run(connection):
        rng = random.Random(0)
        try:
            while not stop.is_set():
                payer, payee = rng.sample(range(ACCOUNTS), 2)
                connection.run("BEGIN")
                connection.run(f"UPDATE accounts SET balance = balance - {payer} WHERE id = {payer}")
                connection.run(f"UPDATE accounts SET balance = balance + {payer} WHERE id = {payee}")
                connection.run("COMMIT")
                done.append(payer)
                time.sleep(0.005)
        except Exception as error:
            errors.append(error)

    with database.server.connect(database.name) as connection:
        connection.run(setup)
        thread = threading.Thread(target=run, args=(connection,))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
    assert not errors
    assert len(done) > 5
