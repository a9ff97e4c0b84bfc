import gzip
import hashlib

import numpy as np
import openpyxl
import pandas as pd
import pytest

from conation.core.errors import InputError
from conation.files import sheets
from conation.files.sources import read_table, source_digest

CLEAN = "subject,cue,reward\n007,NA,1.5\n7,None,\nZoë,tone,-2\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SPACES = '  subject  cue reward\n007   NA  1.5 \n7 "None" NA\n \nZoë\ttone -2'


def read(tmp_path, content, name="t.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, ["subject", "cue", "reward"])


def assert_clean(table):
    assert list(table.labels("subject")) == ["007", "7", "Zoë"]
    assert list(table.labels("cue")) == ["NA", "None", "tone"]
    np.testing.assert_array_equal(table.numbers("reward"), [1.5, np.nan, -2])


FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "spaces": SPACES,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Reward by subject, cue and day\n\n" + CLEAN,
    "padded title": "Study 1;;\nExported;today;\n" + SEMICOLONS,
    "excel hint": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "headers": CLEAN.replace("subject,cue", " Subject , CUE"),
    "padding": CLEAN.replace("tone", '"tone"').replace(",", ", "),
    "padding under a title": "Study 1\n" + CLEAN.replace(",", " | "),
    "aligned quotes": 'subject,cue,reward\n    "007",  "NA", 1.5\n "7",  "None",\nZoë,tone,-2',
    "comments": "# Lab data, 2024; do not edit\n# saved by me\n# version 2\n" + SEMICOLONS,
    "spaces under a title": "Reward by subject, cue and day\n" + SPACES,
    "trailing commas": CLEAN.replace("\n", ",\n").replace("reward,", "reward"),
    "combining accent": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_reads_alike(tmp_path, form):
    assert_clean(read(tmp_path, FORMS[form]))


@pytest.mark.parametrize(
    "cue",
    [
        '<div class="x">' + "Hello, you; all of you. " * 80 + "</div>",
        "<p>Ready, set, go</p>\n<p>Press F, or J</p>\n<p>Thanks</p>",
        "A" * 200_000,
    ],
    ids=["long", "lines", "picture"],
)
def test_what_cells_hold_does_not_hide_the_delimiter(tmp_path, cue):
    frame = pd.DataFrame({"subject": "Rat 1", "cue": [cue, "go to win"], "reward": 1})
    assert list(read(tmp_path, frame.to_csv(index=False)).labels("cue")) == [cue, "go to win"]


def test_workbook_with_notes_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the study"])
    sheet = book.create_sheet()
    rows = [["007", "NA", 1.5], [7, "None", None], [], ["Zoë", "tone", -2]]
    for row in [["A title"], [], ["subject", "cue", "reward"], *rows]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["subject"])
    assert_clean(table)
    assert list(table.lines) == [4, 5, 7]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "t.xlsx", ["subject"])


def test_thousands_typed_as_text_in_a_workbook_are_not_taken_for_decimals(tmp_path):
    pd.DataFrame({"reward": ["53.501"], "time": ["0,5"]}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="decimal or thousands"):
        read_table(tmp_path / "t.xlsx").numbers("reward")
    pd.DataFrame({"reward": [53.501], "time": [0.5]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read_table(tmp_path / "t.xlsx").numbers("reward")[0] == 53.501


def test_an_error_in_a_workbook_is_not_an_empty_cell(tmp_path):
    pd.DataFrame({"subject": [1, 2], "reward": ["#N/A", "#DIV/0!"]}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["B3"].data_type == "e"
    with pytest.raises(InputError, match="line 3: reward is '#DIV/0!'"):
        read_table(tmp_path / "t.xlsx").numbers("reward")


def test_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(
        {"subject": ["007", "7", "Zoë"], "cue": ["NA", "None", "tone"], "reward": [1.5, None, -2]}
    )
    frame.to_parquet(tmp_path / "t.parquet")
    mixed = frame.assign(subject=["007", 7, "Zoë"])
    for source in (frame.astype("category"), frame.set_index("subject"), mixed):
        assert_clean(read_table(source))
    assert_clean(read_table(tmp_path / "t.parquet"))
    assert list(read_table(frame).labels("reward")) == ["1.5", "", "-2"]
    assert source_digest(frame) == source_digest(frame.copy()) != source_digest(mixed[:2])


def test_folder_names_subjects_and_places(tmp_path):
    (tmp_path / "007.csv").write_text("cue,reward\na,1\n")
    (tmp_path / "7.csv.gz").write_bytes(gzip.compress(b"Reward;Cue\n\nx;b\n"))
    (tmp_path / "._7.csv").write_bytes(b"\0")
    table = read_table(tmp_path)
    assert list(table.labels("subject")) == ["007", "7"]
    with pytest.raises(InputError, match=r"line 3 of 7\.csv\.gz: reward is 'x'"):
        table.numbers("reward")
    (tmp_path / "notes.txt").write_text("cue,day\na,1\n")
    with pytest.raises(InputError, match=r"notes\.txt lacks the column reward"):
        read_table(tmp_path, ["cue", "reward"])


def test_lines_are_those_of_the_file(tmp_path):
    text = 'Title\n\nsubject,cue,reward\n1,"two\nlines",1\n\n \n2,b,2\n'
    table = read(tmp_path, text)
    assert list(table.lines) == [4, 8]
    assert source_digest(tmp_path / "t.csv") == hashlib.sha256(text.encode()).hexdigest()


def test_lines_hold_far_into_a_large_file(tmp_path):
    with pytest.raises(InputError, match="line 900003: the header has 2"):
        read(tmp_path, "subject,reward\n\n" + "abc,1\n" * 900_000 + "x\n")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("subject;reward\n1;1,234\n", 1.234),
        ("subject\treward\ttime\n1\t1,234\t0,5\n", 1.234),
        ("subject;reward\n1;1.234\n", 1.234),
        ("subject,reward\n1,−1e3\n", -1000),
    ],
)
def test_clear_numbers(tmp_path, text, value):
    assert read(tmp_path, text).numbers("reward")[0] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('subject,reward\n1,"1,234"\n', "line 2: reward is '1,234'.*thousands"),
        ("subject;reward;time\n1;1.234;0,5\n", "thousands"),
        ("subject;reward;time\n1;1,234;0.5\n", "thousands"),
        ("subject;reward\n1;1.5\n1;2.5\n1;2,5\n", "line 4.*one decimal mark"),
        ("subject,reward\n1,1\n1,high\n", "line 3: reward is 'high'"),
        ("subject,reward\n1,inf\n", "line 2"),
        ("subject,reward\n1,1e999\n", "finite"),
        ("subject,reward\n1,1,5\n", "line 2: the header has 2 cells"),
        ('subject,reward,note\n1,1,"a\n2,1,b\n3,1,c\n', "line 2: a double quote"),
        ("subject\treward\n1\ta\t5\n2\ta\t\n", "line 2: the row has more cells"),
        ("subject,reward,Reward\n1,1,2\n", "2 columns named"),
        ("subject,rewrad\n1,1\n", "Did you mean 'rewrad'"),
        ("subject,reward", "no rows"),
        ("", "is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
        (b"PK\x03\x04broken", "damaged"),
        (b"PAR1broken", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "not text"),
    ],
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content).numbers("reward")


@pytest.mark.parametrize(("limit", "most"), [("BYTES", 500), ("ROWS", 50), ("COLUMNS", 2)])
def test_limits(tmp_path, monkeypatch, limit, most):
    monkeypatch.setattr(sheets, f"MOST_{limit}", most)
    with pytest.raises(InputError, match=f"limit of {most} {limit.lower()}"):
        read(tmp_path, gzip.compress(CLEAN.encode() * 100))
