import os

import pytest

from hotwash.atomic_write import atomic_write, save
from hotwash.errors import InvalidInput


def test_an_error_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with (
        pytest.raises(ZeroDivisionError),
        atomic_write(path) as temporary,
        temporary.open("w") as file,
    ):
        file.writelines(str(1 / number) for number in (1, 0))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_private_file_is_its_owners_alone(tmp_path):
    with atomic_write(tmp_path / "secret", private=True) as temporary:
        temporary.write_text("new")
    assert (tmp_path / "secret").stat().st_mode & 0o777 == 0o600


def test_saving_keeps_a_link_and_the_files_mode(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.touch(0o640)
    link.symlink_to(path)
    save(link, b"new")
    assert (link.is_symlink(), path.read_bytes()) == (True, b"new")
    assert path.stat().st_mode & 0o777 == 0o640


def test_saving_writes_into_a_pipe():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb", buffering=0) as out, os.fdopen(writer, "wb"):
        save(f"/dev/fd/{writer}", b"rows")
        assert out.read(4) == b"rows"


@pytest.mark.parametrize(("name", "reason"), [("no/file", "No such file"), ("", "Is a directory")])
def test_a_path_that_cannot_be_written_is_named(tmp_path, name, reason):
    with pytest.raises(InvalidInput, match=f"Can't write '{tmp_path / name}': {reason}"):
        save(tmp_path / name, b"")
