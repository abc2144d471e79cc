"""PostgreSQL, on binary COPY."""
