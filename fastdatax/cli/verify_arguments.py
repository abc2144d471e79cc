"""The flags of `verify`. Every command loads this, so it imports little."""

from argparse import ArgumentParser, Namespace

from fastdatax.cli.copy_arguments import add_file_arguments, add_table_arguments

_FOR_SIDES = ("source", "table", "exclude", "consistency", "format", "compression", "delimiter", "encoding")


def add_verify_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="a database, a folder or a file, as for copy")
    add("target", nargs="?", metavar="TARGET", help="likewise")
    add("--job", metavar="JOB", help="compare this job's source and target instead")
    add_table_arguments(parser)
    add("--ignore-extra", action="store_true", help="the target may have other rows too")
    add("--allow-rounding", action="store_true", help="accept values that a column has rounded or padded")
    add("--allow-conversion", action="store_true", help="accept another class, such as a number as text")
    add(
        "--consistency",
        choices=("snapshot", "lock", "none"),
        help="how to read each side's tables as of one moment (default: snapshot)",
    )
    add("--report", metavar="FILE", help="write the result as JSON, on failure too")
    add_file_arguments(parser)


def verify_misuse(arguments: Namespace) -> str:
    """What is wrong with the combination of flags, if anything."""
    if not arguments.job:
        if arguments.target is None:
            return "verify needs SOURCE and TARGET, or --job JOB"
        return "-p is for the variables of --job" if arguments.params else ""
    has_flag = arguments.header is not None or arguments.null is not None or arguments.skip_lines
    if has_flag or any(getattr(arguments, name) for name in _FOR_SIDES):
        return "with --job, the job alone says what is read, and how"
    return ""
