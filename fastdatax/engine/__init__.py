"""Plans a job and runs it on task groups, knowing connectors only by their contract."""
