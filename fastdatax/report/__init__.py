"""Presents a job: progress, summary, JSON report and profile."""
