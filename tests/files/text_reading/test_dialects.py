"""The reading options, and files as people save them."""

import pytest

from fastdatax.errors import ConfigError
from tests.files.text_reading.reading import indexes, read

CLEAN = [("1", "杭州"), ("2", "a\nb")]


@pytest.mark.parametrize(
    ("content", "parameter"),
    [
        ('1,杭州\n2,"a\nb"\n'.encode(), {}),
        ('\ufeff1,杭州\r\n2,"a\nb"\r\n'.encode(), {}),
        ('1,杭州\r2,"a\nb"'.encode(), {}),
        ('\n\n1,杭州\n \t\n\r\n2,"a\nb"\n\n'.encode(), {}),
        ('"1","杭州"\n 2 , "a\nb" \n'.encode(), {}),
        ('\ufeff\n"the\nid",s\n1,杭州\n2,"a\nb"'.encode(), {"skipHeader": True}),
        ('Sales "2031\n\nid,s\n1,杭州\n2,"a\nb"'.encode(), {"skipHeader": True, "skipLines": 2}),
        ('sep=;\n1;杭州\n2;"a\nb"'.encode(), {"fieldDelimiter": ";", "skipLines": 1}),
        ('1,杭州\n2,"a\nb"'.encode("gbk"), {"encoding": "GBK"}),
        ('1,杭州\n2,"a\nb"'.encode("utf-16"), {"encoding": "UTF-16"}),
        ('\ufeff1,杭州\n2,"a\nb"'.encode("utf-16-be"), {"encoding": "UTF-16"}),
        ('\ufeff1,杭州\n2,"a\nb"'.encode("utf-16-le"), {"encoding": "UTF-16LE"}),
        ('1,杭州\n2,"a\nb"'.encode("utf-16-be"), {"encoding": "UTF-16BE"}),
        ('\ufeff1,杭州\n2,"a\nb"'.encode(), {"encoding": "utf-8-sig"}),
        ("1,杭州\n2,'a\nb'".encode(), {"csvReaderConfig": {"textQualifier": "'"}}),
        ('1;杭州\n2;"a\nb"'.encode(), {"csvReaderConfig": {"delimiter": ";"}}),
        ("1,杭州~2,a\nb~".encode(), {"csvReaderConfig": {"recordDelimiter": "~"}}),
        ('#x"\n1,杭州\n#y\n2,"a\nb"'.encode(), {"csvReaderConfig": {"useComments": True}}),
        ('#id,s\n1,杭州\n2,"a\nb"'.encode(), {"skipHeader": True, "csvReaderConfig": {"useComments": True}}),
        ('1,杭州\n2,"a\\nb"'.encode(), {"csvReaderConfig": {"escapeMode": 2}}),
        ("1,杭州\n2,a\\\nb".encode(), {"csvReaderConfig": {"escapeMode": 2, "useTextQualifier": False}}),
    ],
)
@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
def test_each_spelling_gives_the_clean_rows(path, content, parameter, batch_bytes):
    outcome = read(path, content, batch_bytes=batch_bytes, **parameter)
    assert (outcome.rows, outcome.reasons, outcome.warnings) == (CLEAN, [], [])


@pytest.mark.parametrize(
    ("typed", "real"),
    [
        *((each, "\x01") for each in ("\x01", "\\u0001", "\\001")),
        ("\\t", "\t"),
        ("||", "||"),
        ("|@|", "|@|"),
        ("§", "§"),
        ("\\u0000", "\0"),
    ],
)
def test_delimiters_as_people_type_them(path, typed, real):
    content = f"a,b{real}{real}c|d\n".encode()
    assert read(path, content, fieldDelimiter=typed).rows == [("a,b", "", "c|d")]


def test_a_gbk_character_may_end_in_the_delimiters_byte(path):
    assert read(path, "億|a\n".encode("gbk"), encoding="GBK", fieldDelimiter="|").rows == [("億", "a")]


@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        ({}, ["", "", "\\N", "\\N"]),
        ({"nullFormat": "\\N"}, ["", "", None, "\\N"]),
        ({"nullFormat": ""}, [None, "", "\\N", "\\N"]),
        ({"nullFormat": "\\N", "emptyAsNull": True}, [None, "", None, "\\N"]),
    ],
)
def test_only_an_unquoted_field_is_null(path, parameter, values):
    assert [row[1] for row in read(path, b'1,\n2,""\n3,\\N\n4,"\\N"\n', **parameter).rows] == values


def test_only_an_unquoted_field_is_trimmed(path):
    content = b' a\t," b ",c"d\n'
    assert read(path, content).rows == [("a", " b ", 'c"d')]
    config = {"trimWhitespace": False, "useTextQualifier": False}
    assert read(path, content, csvReaderConfig=config).rows == [(" a\t", '" b "', 'c"d')]


def test_nul_and_a_later_byte_order_mark_are_data(path):
    outcome = read(path, '1,a\0b\n\ufeff2,"\0"\n'.encode(), batch_bytes=1)
    assert outcome.rows == [("1", "a\0b"), ("\ufeff2", "\0")]


def test_blank_lines_can_be_rows(path):
    assert read(path, b"a\n\nb\n", csvReaderConfig={"skipEmptyRecords": False}).rows == [
        ("a",),
        ("",),
        ("b",),
    ]


def test_indexes_take_any_fields_of_ragged_rows(path):
    outcome = read(path, b"1,a,x\n2,b\n3,c,y,z\n4\n", column=[*indexes(1, 0), {"index": "01"}])
    assert outcome.rows == [("a", "1", "a"), ("b", "2", "b"), ("c", "3", "c")]
    assert outcome.reasons == [
        f'{path}, line 4: the row has 1 field, and needs 2. Check `fieldDelimiter`, which is ","'
    ]


def test_a_header_names_the_fields_in_each_file(path):
    outcome = read(path, b"id,s\n1,a\n", b"s,id\nb,2\n", skipHeader=True, column=["s", "id"])
    assert (outcome.names, outcome.rows) == (["s", "id"], [("a", "1"), ("b", "2")])
    assert read(path, b"a,A\n1,2\n", skipHeader=True).names == ["column_1", "column_2"]


def test_empty_files_do_not_decide_the_width(path):
    assert read(path, b"", b"\xef\xbb\xbf\n", b"1,a\n").rows == [("1", "a")]
    assert read(path, b"id,s", skipHeader=True).names == ["id", "s"]


@pytest.mark.parametrize(
    ("parameter", "phrase"),
    [
        ({"fieldDelimiter": ""}, "is empty"),
        ({"fieldDelimiter": "\\n"}, "holds a line end"),
        ({"fieldDelimiter": '"'}, "holds the quote"),
        ({"fieldDelimiter": "\\", "csvReaderConfig": {"escapeMode": 2}}, "backslash"),
        ({"csvReaderConfig": {"textQualifier": "«"}}, "one visible ASCII"),
        ({"encoding": "klingon"}, "klingon is unknown"),
        ({"column": indexes(-1)}, "not a position"),
        ({"column": indexes(10**30)}, "past the limit"),
        *(
            ({"compress": name}, f"{name} is not supported")
            for name in ("lzo", "hadoop-snappy", "lzo_deflate")
        ),
    ],
)
def test_options_that_cannot_work_are_refused(path, parameter, phrase):
    with pytest.raises(ConfigError, match=phrase):
        read(path, **parameter)
