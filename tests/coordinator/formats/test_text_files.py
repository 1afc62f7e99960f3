import gzip

import pytest

from teamwire.coordinator.errors import InputError
from teamwire.coordinator.formats.text_files import read_text

TEXT = "name\nÉquipe – 5 €\nÑandú\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_text_is_the_same_however_it_was_saved(tmp_path, encoding, newline, pack):
    (tmp_path / "file").write_bytes(pack(TEXT.replace("\n", newline).encode(encoding)))
    assert read_text(tmp_path / "file", "table", 100) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a" * 1001, "over 1,000 bytes, which is the limit for a map"),
        (gzip.compress(b"a" * 100_000), "over 1,000 bytes"),
        (gzip.compress(TEXT.encode())[:-9], "damaged gzip"),
        (b"PK\x03\x04\x14\x00", "not plain text"),
        ("名前、あ、い\n".encode("shift_jis"), "Save it as UTF-8"),
    ],
    ids=["long", "long once unpacked", "cut short", "workbook", "another encoding"],
)
def test_what_is_not_text_within_the_limit_is_refused(tmp_path, data, message):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "file", "map", 1000)
