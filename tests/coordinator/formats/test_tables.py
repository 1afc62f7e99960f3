import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.coordinator.errors import InputError
from teamwire.coordinator.formats.tables import read_table
from tests.coordinator.damage import assert_same_or_refused

CLEAN = "team_size,rule,gain\n10,always,1.5\n2000,local,1234.25\n30,always,-0.125\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        file = tmp_path / "runs.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(file, **options)

    return write_and_read


@pytest.mark.parametrize("expect", [(), ("gain", "rule")])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "  "),
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace(",", "\t\t"),
        CLEAN.replace(",", " \t", 3).replace(",", "\t\t", 2).replace(",", " "),
        '# the gain, by "rule\n% one, two, three\n' + CLEAN.replace("\n2", "\n# a, b, c\n#so\n2"),
        '{"site": "lab", "channels": [11, 12], "gain": 3}\n' + CLEAN,
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Runs of June, second try\n\n" + CLEAN,
        "Runs of 2024,,\nExported:,1 June,\n,,\n" + CLEAN,
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("team_size", "Team Size").replace("gain", "GAIN"),
        "team_size;rule;gain\n10;always;1,5\n2.000;local;1.234,25\n30;always;−0,125\n",
        'team_size,rule,gain\n10,always,1.5\n"2,000",local,"1,234.25"\n30,always,-1.25E-1\n',
        ",team_size,rule,gain\n0,10,always,1.5\n1,2000,local,1234.25\n2,30,always,-0.125\n",
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(read, content, expect):
    table = read(content, expect=expect)
    assert len(table.names) == 3
    assert table.whole_numbers("team_size").tolist() == [10, 2000, 30]
    assert table.text("rule") == ["always", "local", "always"]
    assert table.numbers("gain").tolist() == [1.5, 1234.25, -0.125]
    assert [table.is_numeric(name) for name in table.names] == [True, False, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\na,b\n1,2\n\n3,n/a\n", "row 6: b is 'n/a', not a plain number"),
        ("a,b\n1,2\n3,\n", "row 3: b is empty"),
        ("a,b\n1,2\n3\n4,5\n", "row 3: b is empty"),
        ("a,b\n1,2\n3,nan\n", "row 3: b is 'nan'"),
        ("a,b\n1,10%\n3,20%\n", "row 2: b is '10%'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3: it has 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "row 3: a quoted cell"),
        ("a;b\n1;1.234\n2;15\n", "row 2: b is '1.234', which could have decimals or thousands"),
        ("a;b\n1;1,234\n2;15\n", "row 2: b is '1,234', which could have decimals or thousands"),
        ("a,b\n1,2\nTotal,2\n", "row 3: this is a total"),
        ("1,2\n3,4\n", "row 1: numbers come before any header"),
        ("1,2\n3,4,5\n6,7,8\n", "row 1: numbers come before any header"),
        ("a,b\n1,2\n3,4\0\0", "line 3 holds a NUL"),
        ("a,c\n1,2\n", "has no column 'b'"),
        ("b,B\n1,2\n", "2 columns named 'b'"),
        ("a,b\n", "no rows"),
        ("\n \n", "is empty"),
        ("a,b\n1,2\n#N/A,#N/A\n", "row 3: b is '#N/A'"),
        ("a b\tc\n1\t\t2 3\n4\t\t6\n7 8 9\n", "row 3: it has 2 cells"),
        (b"PAR1 and then nothing", "damaged Parquet"),
    ],
)
def test_faults_are_named_with_their_row(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("b")


def test_a_file_without_a_header_takes_the_given_names(read):
    table = read("# edges\n0 1\n1 2\n", unnamed=("a", "b"))
    assert table.whole_numbers("b").tolist() == [1, 2]


@pytest.mark.parametrize("header", ["", "% by hand\n", "# frame id z x\n", "frame who z x v\n"])
def test_the_caller_may_name_the_columns_in_order(read, header):
    rows = "   7.80e+02   1.0e+00   0.0  -8.45e+00  1.6\r\n\t7.86e+02 2.0e+00\t0.0   9.125  1.7\r\n"
    table = read(header + rows, named=("step", "target", "-", "x"))
    assert table.names == ["step", "target", "x"]
    assert table.whole_numbers("step").tolist() == [780, 786]
    assert table.numbers("x").tolist() == [-8.45, 9.125]
    assert read_table({"a": [1], "b": [2]}, named=("-", "x")).numbers("x").tolist() == [2]
    with pytest.raises(InputError, match="has 5 columns, but 6 are named"):
        read(header + rows, named="abcdef")


def test_a_mark_within_the_data_starts_no_comment(read):
    table = read('id,note\n#7,"one\n# two"\n#8,three\n')
    assert (table.text("id"), table.text("note")) == (["#7", "#8"], ["one\n# two", "three"])


def test_a_short_first_row_of_numbers_is_no_title(read):
    table = read("0 1\n1 2 5\n2 3 5\n", unnamed=("a", "b", "weight"))
    assert table.whole_numbers("b").tolist() == [1, 2, 3]


def test_one_column_keeps_its_decimal_commas(read):
    assert read("rate\n1,5\n2\n3\n").numbers("rate").tolist() == [1.5, 2, 3]


def test_parquet_and_data_frames_name_their_empty_cells(tmp_path):
    frame = pd.DataFrame({"A": [1.0, None], "b": ["x", None], "c": [1, 2]}, index=[7, 3])
    frame.to_parquet(tmp_path / "runs.parquet")
    for table in (read_table(frame), read_table(tmp_path / "runs.parquet")):
        assert table.names == ["A", "b", "c"]
        assert table.numbers("C").tolist() == [1, 2]
        with pytest.raises(InputError, match="row 2: a is empty"):
            table.numbers("a")
        with pytest.raises(InputError, match="row 2: b is empty"):
            table.text("b")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (";", "."), ("|", ".")]),
)
def test_numbers_survive_any_dialect(tmp_path_factory, values, dialect):
    separator, mark = dialect
    values = [0.5, *values]
    file = tmp_path_factory.mktemp("dialect") / "runs.csv"
    rows = [f"{at}{separator}{repr(value).replace('.', mark)}" for at, value in enumerate(values)]
    file.write_text("\n".join([f"row{separator}value", *rows]))
    assert read_table(file).numbers("value").tolist() == values


def test_a_damaged_parquet_file_with_checksums_is_refused_or_read_whole(tmp_path):
    def gains_and_rules():
        table = read_table(tmp_path / "runs")
        return table.numbers("gain").tolist(), table.text("rule")

    frame = pd.DataFrame({"gain": [1.5, 2.5], "rule": ["a", "b"]})
    frame.to_parquet(tmp_path / "runs", write_page_checksum=True)
    assert_same_or_refused(tmp_path / "runs", gains_and_rules, 500)


def test_a_slip_in_one_row_is_refused_or_changes_no_other(read):
    lines = [f"{row},{'ab'[row % 2]},{row}.25".encode() for row in range(8)]
    chance, outcomes = random.Random(0), set()
    for _ in range(1500):
        row = chance.randrange(len(lines))
        line = bytearray(lines[row])
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(line))
            line[at : at + chance.randint(0, 2)] = chance.choices(b'\0\xff",;.\n\t -e#9')
        try:
            table = read(b"\n".join([b"size,rule,gain", *lines[:row], line, *lines[row + 1 :]]))
            found = list(zip(table.numbers("size"), table.numbers("gain"), strict=True))
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        del found[row]
        assert found == [(other, other + 0.25) for other in range(len(lines)) if other != row]
    assert outcomes == {"read", "refused"}
