"""Turns a job file and conf/ into one validated, typed job."""
