"""The `fastdatax` command."""

import gc
import os
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from typing import NoReturn

from fastdatax.engine.launcher import Launcher


def main() -> NoReturn:
    started = time.monotonic()
    # Collections during the imports find nothing, and cost a small job several per cent.
    gc.set_threshold(50_000)
    # A parent that ignores this signal would have the kernel reap the task groups unseen.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    try:
        status = _dispatch(_parse(sys.argv[1:]), started)
        if sys.stdout:  # None when the command was started with it closed
            sys.stdout.flush()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except OSError as error:
        print(f"Error: The operating system refused: {error}", file=sys.stderr)
        status = 1
    # An interrupted job can leave a thread inside a server call, which a normal exit would race with.
    os._exit(status)


def _parse(words: list[str]) -> Namespace:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(_with_attached_params(words))
    if unknown:
        # Only option names are repeated, since any other word may be a password.
        shown = [word.partition("=")[0] if word.startswith("--") else "…" for word in unknown]
        parser.error(
            f'unrecognized arguments: {" ".join(shown)}. Quote all variables as one: -p "-Da=1 -Db=2"'
        )
    return arguments


def _dispatch(arguments: Namespace, started: float) -> int:
    if arguments.command == "plan":
        from fastdatax.cli.plan import plan_command

        return plan_command(arguments)
    launcher = Launcher()
    try:
        from fastdatax.cli.run import run_command

        return run_command(arguments, launcher, started)
    finally:
        launcher.close()


def _with_attached_params(words: list[str]) -> list[str]:
    """Joins `-p` to its value, which starts with a dash and would be taken for an option."""
    rest = iter(words)
    return [f"--params={next(rest, '')}" if word in ("-p", "--params") else word for word in rest]


def _parser() -> ArgumentParser:
    job = ArgumentParser(add_help=False)
    job.add_argument("job", metavar="JOB", help="a DataX job file")
    job.add_argument(
        "-p",
        "--params",
        action="append",
        default=[],
        metavar='"-Dname=value …"',
        help="values for the job's ${name} variables",
    )
    job.add_argument(
        "--conf",
        default=os.environ.get("FASTDATAX_CONF_DIR"),
        metavar="FOLDER",
        help="your own core.json and plugins/, laid over the defaults (or set FASTDATAX_CONF_DIR)",
    )
    parser = ArgumentParser(prog="fastdatax", description="Moves large tables between databases and files.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    run = commands.add_parser("run", parents=[job], help="run a job")
    run.add_argument(
        "--profile", action="store_true", help="show where the time went, and save a page and a trace"
    )
    run.add_argument("--report", metavar="FILE", help="write the result as JSON, on failure too")
    plan = commands.add_parser("plan", parents=[job], help="show how a job would run, and change nothing")
    plan.add_argument("--json", action="store_true", help="print the plan as JSON")
    return parser
