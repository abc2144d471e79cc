def numbers(count):
    """A derived table, in SQL that every server takes, whose column n holds 0 to count - 1."""
    digit = " UNION ALL ".join(f"SELECT {value} AS d" for value in range(10))
    places = range(len(str(count - 1)))
    total = " + ".join(f"p{place}.d * {10**place}" for place in places)
    tables = ", ".join(f"({digit}) p{place}" for place in places)
    return f"(SELECT {total} AS n FROM {tables} WHERE {total} < {count} ORDER BY 1 LIMIT {count}) numbers"
