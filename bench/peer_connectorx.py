"""Usage: peer_connectorx.py URL ROWS [PARQUET_FILE]. Reads the orders table on two connections."""

import sys

import connectorx

url, rows, *output = sys.argv[1:]
table = connectorx.read_sql(
    url, "SELECT * FROM orders", return_type="arrow", partition_on="id", partition_num=2
)
assert table.num_rows == int(rows)
if output:
    import pyarrow.parquet

    pyarrow.parquet.write_table(table, output[0])
