"""Builds, saves and prints the profile of a job."""

import os
from pathlib import Path
from typing import TextIO

from fastdatax.engine.stats import Counts, Outcome, Progress
from fastdatax.report.findings import Process, Profile
from fastdatax.report.sampler import Sampler, Usage
from fastdatax.report.verdict import judge

__all__ = ["Profile", "Sampler", "build_profile", "print_profile", "save_profile"]


def build_profile(outcome: Outcome, sampler: Sampler) -> Profile:
    # A last sample, so that the plots reach the end of the job. `outcome.counts` would not do: it takes back
    # the rows in files that a failed job never published.
    counts = sum((thread.counts for thread in outcome.threads), Counts())
    sampler.sample(Progress(outcome.seconds, "destroy", counts, 0, 0, None, outcome.threads, []))
    job = sampler.peaks[os.getpid()]
    processes = [Process("job", os.getpid(), job.cpu_seconds, job.rss)]
    for number, group in enumerate(outcome.groups):
        seen = sampler.peaks.get(group.pid, Usage(0.0, 0))  # a killed group reports no totals of its own
        cpu_seconds, peak_rss = max(group.cpu_seconds, seen.cpu_seconds), max(group.peak_rss, seen.rss)
        processes.append(Process(f"group {number}", group.pid, cpu_seconds, peak_rss))
    return Profile(
        outcome,
        judge(outcome, sampler.host_load()),
        sorted(outcome.threads, key=lambda thread: (thread.channel, thread.pid, thread.side)),
        processes,
        sampler.samples,
    )


def save_profile(profile: Profile, folder: Path) -> None:
    from fastdatax.report.page import render_page
    from fastdatax.report.trace import render_trace

    trace = render_trace(profile)
    for kind, name, content in (
        ("page", "profile.html", render_page(profile, trace)),
        ("trace", "trace.json", trace),
    ):
        (folder / name).write_bytes(content)
        profile.files[kind] = folder / name


def print_profile(profile: Profile, stream: TextIO) -> None:
    from fastdatax.report.terminal_profile import print_findings

    print_findings(profile, stream)
