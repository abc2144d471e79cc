"""What every command does: loads the job, and tells of an error."""

import sys
from argparse import Namespace

from fastdatax.config.job import JobConfig, load_job
from fastdatax.config.variables import parse_params
from fastdatax.errors import FastdataxError
from fastdatax.report.console import Display, open_display


def load(arguments: Namespace) -> JobConfig:
    params = {name: value for text in arguments.params for name, value in parse_params(text).items()}
    config = load_job(arguments.job, params, arguments.conf)
    for warning in config.warnings:
        say(f"Warning: {warning}")
    return config


def notices() -> Display:
    """Standard error, for messages outside a running job."""
    return open_display(sys.stderr, report_interval=0, live=False)


def say(text: str) -> None:
    notices().inform(text)


def say_error(error: FastdataxError) -> None:
    say(f"Error: {error}")
