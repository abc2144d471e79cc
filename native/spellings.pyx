"""Checks that a column's texts are all plain spellings of one type, and measures its numbers."""

from libc.stdint cimport int64_t, uint8_t

from arrow_arrays cimport ArrayView, attach, is_null, string_at


cpdef enum Spelling:
    INTEGER, DECIMAL, FLOAT, DATE, DATETIME, INSTANT


cdef inline int64_t after_digits(const uint8_t* text, int64_t at, int64_t size) noexcept nogil:
    while at < size and c'0' <= text[at] <= c'9':
        at += 1
    return at


cdef inline int64_t after_layout(
    const uint8_t* text, int64_t at, int64_t size, const char* layout
) noexcept nogil:
    """`at` itself unless the layout is there. A 9 stands for any digit."""
    cdef int64_t length = 0
    cdef uint8_t found
    while layout[length]:
        if at + length == size:
            return at
        found = text[at + length]
        if not (c'0' <= found <= c'9' if layout[length] == c'9' else found == layout[length]):
            return at
        length += 1
    return at + length


cdef inline int64_t whole_length(const uint8_t* text, int64_t size, Spelling spelling) noexcept nogil:
    """Of what comes before the point, or 0 for another spelling."""
    cdef int64_t first = size and text[0] == c'-'
    cdef int64_t point = after_digits(text, first, size), end = point, digits, at
    if point == first or (text[first] == c'0' and point > first + 1):
        return 0
    if point == size:
        return 0 if first and text[1] == c'0' else point
    if spelling == INTEGER:
        return 0
    if text[point] == c'.':
        end = after_digits(text, point + 1, size)
        if end == point + 1:
            return 0
    if end == size:
        if spelling == FLOAT or not first or text[1] != c'0':
            return point
        for at in range(point + 1, size):  # A decimal has no negative zero.
            if text[at] != c'0':
                return point
        return 0
    if spelling != FLOAT or point != first + 1 or text[end] | 32 != c'e':
        return 0
    # A bare 1e3 or 12E45 is as likely a code. Programs print an exponent after a point or with a sign.
    digits = end + 1 + (end + 1 < size and text[end + 1] in b"+-")
    if digits == point + 1 or not 1 <= size - digits <= 3:
        return 0
    return point if after_digits(text, digits, size) == size else 0


cdef inline bint is_moment(const uint8_t* text, int64_t size, Spelling spelling) noexcept nogil:
    cdef int64_t end
    if not after_layout(text, 0, size, b"9999-99-99") or after_layout(text, 0, size, b"00"):
        return False
    if spelling == DATE:
        return size == 10
    if size == 10 or text[10] not in b" T" or after_layout(text, 11, size, b"99:99") == 11:
        return False
    end = after_layout(text, 16, size, b":99")
    if end == 19 and after_layout(text, end, size, b".9") > end:
        end = after_digits(text, 20, min(size, 26))
    if spelling == DATETIME or end == size:
        return spelling == DATETIME and end == size
    # Another offset says more than an instant keeps.
    return (
        after_layout(text, end, size, b"Z") == size
        or after_layout(text, end, size, b"+00") == size
        or after_layout(text, end, size, b"+0000") == size
        or after_layout(text, end, size, b"+00:00") == size
    )


def measure(texts, Spelling spelling):
    cdef ArrayView view
    cdef const uint8_t* text
    cdef int64_t row, size, whole, rows = len(texts), odd = -1, most_whole = 0, most_scale = 0
    attach(&view, texts, 0)
    with nogil:
        for row in range(rows):
            if is_null(&view, view.first + row):
                continue
            text = string_at(&view, view.first + row, &size)
            if spelling >= DATE:
                whole = is_moment(text, size, spelling)
            else:
                whole = whole_length(text, size, spelling)
            if not whole:
                odd = row
                break
            most_whole, most_scale = max(most_whole, whole), max(most_scale, size - whole - 1)
    return None if odd < 0 else odd, most_whole, most_scale
