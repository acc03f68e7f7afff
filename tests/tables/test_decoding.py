import pytest

from hotwash.tables.description import describe
from tests.tables.saved import read


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((encoding, ["强干扰"]) for encoding in ("utf-8", "utf-16", "gb18030")),
        ("gb18030", ["强", "弱"]),
        ("gb18030", ["㐀𠀀雷达"]),
        ("gb18030", [f"目标{number}" for number in range(20)]),
        ("gb18030", [f"方案{letter}" for letter in "ABCDEF"]),
        ("cp1252", ["élevé"]),
        ("cp1252", ["Größe"]),
    ],
)
@pytest.mark.parametrize(("before", "repeats"), [(3, 1), (3, 100), (30_000, 1)])
def test_words_are_decoded_however_late_or_repeated(encoding, words, before, repeats):
    rows = "1.25,weak\n" * before + "".join(f"2.5,{word}\n" for word in words) * repeats
    table = read(f"x,jamming\n{rows}".encode(encoding))
    assert table.frame["jamming"][before:].to_list() == words * repeats
    assert describe(table).encoding == encoding


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_large_file_with_words_all_along_is_decoded(encoding):
    frame = read(("x,jamming\n" + "1.25,强干扰\n" * 150_000).encode(encoding)).frame
    assert frame["jamming"].unique().to_list() == ["强干扰"]


def test_a_named_encoding_overrides_detection():
    assert read("x,y\n1,Да\n".encode("cp1251"), encoding="cp1251").frame["y"][0] == "Да"
