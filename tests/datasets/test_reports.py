import pytest

from epic.core.errors import InputError
from epic.datasets.bugs import reports
from epic.datasets.bugs.reports import read_report


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_any_editors_file_reads_alike(tmp_path, encoding):
    (tmp_path / "bug.md").write_bytes("Café breaks\r\n\x1b[31mKeyError\x1b[0m\r\n".encode(encoding))
    assert read_report(tmp_path / "bug.md") == "Café breaks\nKeyError"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"???", "no words"),
        (b"\x89PNG\0\0\0", "binary"),
        (b"a" * 101, "larger than"),
    ],
)
def test_what_is_no_report_is_refused(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(reports, "MAX_BYTES", 100)
    (tmp_path / "bug.md").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_report(tmp_path / "bug.md")


def test_a_long_report_keeps_its_start_and_its_end(tmp_path, caplog):
    (tmp_path / "bug.md").write_text("Title\n" + "noise\n" * 50_000 + "KeyError")
    text = read_report(tmp_path / "bug.md")
    assert text.startswith("Title") and text.endswith("KeyError") and len(text) < 101_000
    assert "first and last 50,000" in caplog.text
