"""Turns the row packets of MySQL's binary protocol into Arrow buffers. It does no I/O."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove, memset

cimport mysql_cells as cells
from mysql_cells cimport CORRUPT, FULL_PACKET, GOOD, SLACK, ZERO_DATE, Verdict, find_cell, is_null, load

cdef enum:
    INPUT_BYTES = 1 << 19  # stays in the processor's cache between receiving and decoding
    WORTH_RELEASING_GIL = 1 << 15

cpdef enum Form:
    # Fixed in size on the wire.
    COPY1
    COPY2
    COPY4
    COPY8
    EPOCH_SECONDS
    # Of any size in Arrow.
    TEXT
    BYTES
    NUMBER
    DATE_BYTES  # as BYTES, but a zero date is NULL
    # Parsed.
    DECIMAL128
    DECIMAL256
    EPOCH_DECIMAL
    DATE
    DATETIME
    TIME
    BIT
    BITS

cpdef enum Stop:
    NEEDS_INPUT
    BATCH_FULL
    REJECTED
    ENDED
    SERVER_ERROR
    MALFORMED
    ROW_DONE  # this and the next never leave the module
    NEEDS_ROOM

cdef struct Column:
    Form form
    int precision
    int scale
    bint as_digits
    bint zero_as_epoch
    bint has_nulls
    uint8_t wire_size  # 0 where a length comes first
    uint8_t width  # of a value or an offset in Arrow
    uint64_t limit
    int64_t shift
    uint8_t* validity
    uint8_t* values  # or the offsets into `data`
    uint8_t* data
    size_t data_capacity

_WIRE_SIZES = {COPY1: 1, COPY2: 2, COPY4: 4, COPY8: 8, EPOCH_SECONDS: 8}
_ARROW_SIZES = {COPY1: 1, COPY2: 2, COPY4: 4, DECIMAL128: 16, DECIMAL256: 32, DATE: 4, BIT: 1}
_FAULTS = {
    cells.NOT_UTF8: "is not valid Unicode text",
    cells.NOT_A_DATE: "is not a date of the calendar",
    cells.NOT_A_TIME: "is not a valid time",
    cells.NOT_A_NUMBER: "is not a number",
    cells.TOO_MANY_DIGITS: "has more digits than its type",
}


cdef inline bint has_offsets(Form form) noexcept nogil:
    return TEXT <= form <= DATE_BYTES


cdef inline void put_null(Column* column, size_t row) noexcept nogil:
    column.validity[row >> 3] &= ~(1 << (row & 7))
    column.has_nulls = True
    if has_offsets(column.form):
        (<int32_t*>column.values)[row + 1] = (<int32_t*>column.values)[row]
    elif column.form == BIT:
        column.values[row >> 3] &= ~(1 << (row & 7))
    else:
        memset(column.values + row * column.width, 0, column.width)


cdef inline Verdict put_bytes(Column* column, size_t row, const uint8_t* cell, size_t size) noexcept nogil:
    cdef int32_t* offsets = <int32_t*>column.values + row
    if column.form == DATE_BYTES and cells.is_zero(cell, size):
        return ZERO_DATE
    if column.form == NUMBER:
        while size > 1 and cell[0] == c"0" and cell[1] != c".":  # ZEROFILL
            cell += 1
            size -= 1
    offsets[1] = offsets[0] + <int32_t>size
    if cells.copy_is_ascii(column.data + offsets[0], cell, size):
        return GOOD
    if column.form == BYTES or column.form == DATE_BYTES or cells.is_utf8(cell, size):
        return GOOD
    return cells.NOT_UTF8


cdef inline Verdict put_fixed(Column* column, size_t row, const uint8_t* cell, size_t size) noexcept nogil:
    cdef Form form = column.form
    cdef int64_t* longs = <int64_t*>column.values
    cdef Verdict verdict = GOOD
    cdef int64_t days = 0, micros = 0
    cdef uint64_t[4] words
    if form == COPY8:
        memcpy(longs + row, cell, 8)
    elif form == COPY4:
        memcpy(column.values + row * 4, cell, 4)
    elif form == COPY2:
        memcpy(column.values + row * 2, cell, 2)
    elif form == COPY1:
        column.values[row] = cell[0]
    elif form == DATETIME:
        verdict = cells.parse_datetime(cell, size, &days, &micros)
        longs[row] = days * 86400 * 1000000 + micros + column.shift
    elif form == DATE:
        verdict = cells.parse_datetime(cell, size, &days, &micros)
        (<int32_t*>column.values)[row] = <int32_t>days
        if micros:
            return cells.NOT_A_DATE
    elif form == DECIMAL128 or form == DECIMAL256 or form == EPOCH_DECIMAL:
        verdict = cells.parse_decimal(cell, size, column.precision, column.scale, column.limit, words)
        if verdict != GOOD:
            return verdict
        if form == DECIMAL128:
            memcpy(longs + row * 2, words, 16)
        elif form == DECIMAL256:
            memcpy(longs + row * 4, words, 32)
        else:
            longs[row] = <int64_t>words[0] * column.shift
            return GOOD if words[0] else ZERO_DATE
    elif form == EPOCH_SECONDS:
        words[0] = load(cell, 8)
        longs[row] = words[0] * 1000000
        return ZERO_DATE if not words[0] else cells.NOT_A_DATE if words[0] >> 40 else GOOD
    elif form == TIME:
        return cells.parse_time(cell, size, longs + row)
    else:
        verdict = cells.parse_bits(cell, size, column.as_digits, words)
        if verdict != GOOD:
            return verdict
        if form == BITS:
            longs[row] = words[0]
        elif words[0] > 1:
            return cells.TOO_MANY_DIGITS
        else:
            column.values[row >> 3] = column.values[row >> 3] & ~(1 << (row & 7)) | words[0] << (row & 7)
    return verdict


cdef bytearray allocate(size_t size):
    # Not zeroed, so that memory which no row reaches is never touched.
    return PyByteArray_FromStringAndSize(NULL, size + SLACK)


cdef inline uint8_t* address(bytearray buffer) noexcept:
    return <uint8_t*>PyByteArray_AS_STRING(buffer)


cdef class RowDecoder:
    """Decodes one result: receive into `room()`, and call `decode` until it needs input again."""

    cdef Column* columns
    cdef size_t column_count, fixed_bytes, batch_bytes, size
    cdef list buffers  # owns what `columns` points to
    cdef bytearray input
    cdef uint8_t* received
    cdef size_t start, end, needed  # positions in `input`, and the size of the packets at `start`
    cdef size_t row_size, row_span  # of a framed row at `start`, without and with headers; else row_size is 0
    cdef uint8_t sequence
    cdef const uint8_t* last
    cdef size_t last_size, culprit, wanted
    cdef Verdict fault
    cdef readonly size_t rows, zero_dates

    def __cinit__(self, layouts, uint8_t sequence, size_t batch_bytes):
        self.column_count = len(layouts)
        self.columns = <Column*>PyMem_Calloc(self.column_count, sizeof(Column))
        if not self.columns:
            raise MemoryError
        self.sequence = sequence
        self.batch_bytes = max(batch_bytes, 1)
        for index, layout in enumerate(layouts):
            self.configure(index, layout)
        most_rows = self.batch_bytes // max(self.fixed_bytes, 1) + 1
        self.buffers = []
        for index in range(self.column_count):
            validity = bytearray(b"\xff") * (most_rows // 8 + 1)
            values = allocate((most_rows + 1) * self.columns[index].width)
            self.buffers.append([validity, values])
            self.columns[index].validity = address(validity)
            self.columns[index].values = address(values)
            memset(address(values), 0, 4)
            if has_offsets(self.columns[index].form):
                self.buffers[index].append(None)
                self.grow(index, 0)
        self.input = allocate(INPUT_BYTES)
        self.received = address(self.input)

    def __dealloc__(self):
        PyMem_Free(self.columns)

    cdef configure(self, size_t index, layout):
        cdef Column* column = &self.columns[index]
        column.form = layout.form
        column.wire_size = _WIRE_SIZES.get(layout.form, 0)
        column.precision, column.scale = layout.precision, layout.scale
        column.as_digits, column.zero_as_epoch = layout.as_digits, layout.zero_as_epoch
        column.shift = -layout.utc_offset * 1000000
        if column.form == EPOCH_DECIMAL:
            column.scale = min(layout.scale, 6)
            column.precision = 12 + column.scale
            column.shift = int("1" + "0" * (6 - column.scale))
        column.limit = int("1" + "0" * min(column.precision, 18))
        column.width = 4 if has_offsets(column.form) else _ARROW_SIZES.get(layout.form, 8)
        self.fixed_bytes += column.width

    cdef grow(self, size_t index, size_t wanted):
        cdef Column* column = &self.columns[index]
        cdef size_t capacity = min(max(wanted, 2 * column.data_capacity, 1024), <size_t>INT32_MAX)
        cdef bytearray data = allocate(capacity)
        if column.data:
            memcpy(address(data), column.data, (<int32_t*>column.values)[self.rows])
        self.buffers[index][2] = data
        column.data, column.data_capacity = address(data), capacity

    def room(self):
        """Where the next bytes from the server belong."""
        cdef size_t held = self.end - self.start, capacity = len(self.input) - SLACK
        cdef bytearray larger
        if self.needed > capacity:
            capacity = max(self.needed, capacity + capacity // 2)
            larger = allocate(capacity)
            memcpy(address(larger), self.received + self.start, held)
            self.input, self.received = larger, address(larger)
        elif self.start:
            memmove(self.received, self.received + self.start, held)
        self.start, self.end = 0, held
        return memoryview(self.input)[held:capacity]

    def decode(self, size_t count=0):
        """Goes on, with `count` more bytes in the last `room()`."""
        cdef Stop stop
        if count > len(self.input) - SLACK - self.end:
            raise ValueError("more bytes than there was room for")
        self.end += count
        while True:
            if self.end - self.start < WORTH_RELEASING_GIL:
                stop = self.decode_packets()
            else:
                with nogil:
                    stop = self.decode_packets()
            if stop != NEEDS_ROOM:
                return stop
            self.grow(self.culprit, self.wanted)

    def batch_buffers(self):
        """Each column's Arrow buffers for the `rows` so far, valid until `clear`."""
        cdef Column* column
        batch = []
        for index, (validity, values, *data) in enumerate(self.buffers):
            column = &self.columns[<size_t>index]
            sizes = [self.rows * column.width]
            if data:
                sizes = [(self.rows + 1) * 4, (<int32_t*>column.values)[self.rows]]
            elif column.form == BIT:
                sizes = [(self.rows + 7) // 8]
            views = [memoryview(part)[:size] for part, size in zip([values, *data], sizes)]
            batch.append([memoryview(validity)[:(self.rows + 7) // 8] if column.has_nulls else None, *views])
        return batch

    def clear(self):
        cdef size_t index
        for index in range(self.column_count):
            memset(self.columns[index].validity, 0xFF, (self.rows + 7) // 8)
            self.columns[index].has_nulls = False
        self.rows = self.size = self.zero_dates = 0

    def last_packet(self):
        """The payload that caused ENDED or SERVER_ERROR."""
        return self.last[:self.last_size]

    def rejection(self):
        """After REJECTED: the column at fault, what is wrong, and the row's values as they came."""
        cdef const uint8_t* at = self.last + 1 + (self.column_count + 9) // 8
        cdef size_t index, size = 0
        values = []
        for index in range(self.column_count):
            if is_null(self.last, index):
                values.append(None)
            else:
                at = find_cell(self.columns[index].wire_size, at, self.last + self.last_size, &size)
                values.append(at[:size])
                at += size
        return self.culprit, _FAULTS[self.fault], values

    cdef Stop decode_packets(self) noexcept nogil:
        cdef Stop stop
        while self.size < self.batch_bytes:
            if not self.row_size:
                stop = self.frame_row()
                if stop != ROW_DONE:
                    return stop
            self.last, self.last_size = self.received + self.start + 4, self.row_size
            stop = self.decode_row(self.last, self.last + self.row_size)
            if stop == ROW_DONE or stop == REJECTED:
                self.start += self.row_span
                self.row_size = 0
            if stop != ROW_DONE:
                self.forget_nulls()
                return stop
        return BATCH_FULL

    cdef inline Stop frame_row(self) noexcept nogil:
        """Finds the packets of the next row, and joins their payloads after the first header."""
        cdef uint8_t* first = self.received + self.start
        cdef size_t held = self.end - self.start, span = 0, size = FULL_PACKET, count = 0
        cdef bint in_sequence = True
        while size == FULL_PACKET:
            if held < span + 4:
                self.needed = span + 4
                return NEEDS_INPUT
            size = load(first + span, 4) & 0xFFFFFF
            in_sequence &= first[span + 3] == <uint8_t>(self.sequence + count)
            span += 4 + size
            count += 1
        if held < span:
            self.needed = span
            return NEEDS_INPUT
        if span == 4:
            return MALFORMED
        if first[4] or not in_sequence:
            self.last, self.last_size = first + 4, span - 4
            if first[4] == 0xFF:  # a server that is about to hang up sends its reason out of sequence
                return SERVER_ERROR
            return ENDED if first[4] == 0xFE and span == 9 and in_sequence else MALFORMED
        cells.join_payloads(first, count, size)
        self.sequence += count
        self.row_size, self.row_span = span - 4 * count, span
        return ROW_DONE

    cdef inline Stop decode_row(self, const uint8_t* packet, const uint8_t* end) noexcept nogil:
        cdef size_t count = self.column_count, row = self.rows
        cdef size_t index, size = 0, wanted, data_bytes = 0, zero_dates = 0
        cdef const uint8_t* at = packet + 1 + (count + 9) // 8
        cdef Column* column
        cdef Verdict verdict, fault = GOOD
        if at > end:
            return MALFORMED
        for index in range(count):
            column = self.columns + index
            if is_null(packet, index):
                put_null(column, row)
                continue
            at = find_cell(column.wire_size, at, end, &size)
            if not at:
                return MALFORMED
            if has_offsets(column.form):
                wanted = (<int32_t*>column.values)[row] + size
                if wanted > column.data_capacity:
                    self.culprit, self.wanted = index, wanted
                    return NEEDS_ROOM if wanted <= <size_t>INT32_MAX else MALFORMED
                verdict = put_bytes(column, row, at, size)
                data_bytes += size
            else:
                verdict = put_fixed(column, row, at, size)
            at += size
            if verdict == GOOD:
                continue
            if verdict == ZERO_DATE and column.zero_as_epoch:
                (<int64_t*>column.values)[row] = 0
            elif verdict == ZERO_DATE:
                put_null(column, row)
                zero_dates += 1
            elif verdict == CORRUPT:
                return MALFORMED
            elif fault == GOOD:
                self.fault = fault = verdict
                self.culprit = index
        if at != end:
            return MALFORMED
        if fault != GOOD:
            return REJECTED
        self.rows += 1
        self.size += self.fixed_bytes + data_bytes
        self.zero_dates += zero_dates
        return ROW_DONE

    cdef void forget_nulls(self) noexcept nogil:
        """All else of an unfinished row is overwritten by the next."""
        cdef size_t index
        for index in range(self.column_count):
            self.columns[index].validity[self.rows >> 3] |= 1 << (self.rows & 7)
