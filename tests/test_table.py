import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xsmooth import InputError
from xsmooth.files import rows, table
from xsmooth.files.csv_output import write_csv
from xsmooth.files.table import read_table

CLEAN = "dose,mass\n1,1200.5\n2,7.25\n3,-0.5\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def column(saved):
    def read(*cells, **options):
        text = "row;value\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
        return read_table(saved(text), **options).select(["value"]).columns[0].tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n") + ",,\n,,\n",
        CLEAN.replace("\n2", "\n\n  \n2"),
        CLEAN.upper(),
        "Trial 7, spring\n\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Trial 7,\n,\n" + CLEAN,
        "Exported by,the lab\nOn,2024-01-05\n\n" + CLEAN,
        "Name,Bob\nVersion,2\nCount,20\nRate,5\n\n" + CLEAN,
        "Name,Bob\nVersion,2\nCount,20\nRate,5\n" + CLEAN,
        "sep=;\ndose;mass\n1;1.200,5\n2;7,25\n3;-0,5\n",
        "dose;mass\n1;1\u00a0200,5\n2;7,25\n3;−0,5\n",
        'dose,mass\n1,"1,200.5"\n2,7.25\n3,-5e-1\n',
        'dose,mass\n1,"$1,200.50"\n2,$7.25\n3,-$0.50\n',
        '"","dose","mass"\n"1",1,1200.5\n"2",2,7.25\n"3",3,-.5\n',
        "dose,mass,note\n1,1200.5,a;b\n2,7.25,c;d\n3,-0.5,e;f\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(saved, text):
    selection = read_table(saved(text)).select(["Dose", "mass"])
    assert [each.tolist() for each in selection.columns] == [[1, 2, 3], [1200.5, 7.25, -0.5]]
    assert selection.notes == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("dose,mass\n", "no data"),
        ("1,2\n3,4\n", "no column names"),
        ("dose,weight\n1,2\n", "no column 'mass'. The columns are 'dose', 'weight'"),
        ("dose,mass,mass\n1,2,3\n", "2 columns are called"),
        ("dose,mass\nmg,kg\n1,2\n3,4\n", "units"),
        (CLEAN + "4,about 5\n", "'mass', row 5: 'about 5' is not a number"),
        (CLEAN + "4,inf\n", "row 5: 'inf' is infinite"),
        (CLEAN + "4,5,5\n", "Row 5 has 3 cells"),
        (CLEAN + '4,"5\n6,7\n', "Line 5 .* quotation mark"),
        (CLEAN + CLEAN, "row 5: 'dose' is not a number"),
        (CLEAN + "Total,1207.25\n", "summary"),
        (CLEAN + "Total,1207.25\nSD,3\n\nSource: ONS,\n", "Row 5 .* summary"),
        ("site,dose,mass\nTotal (UK),3,5\na,1,2\nb,2,3\n", "Row 2 .* summary"),
        ("dose,mass\n1,\n2,\n", "'mass' has no values"),
        ("dose,mass\n1,\n,2\n", "Every row"),
    ],
)
def test_a_faulty_file_gets_a_message_that_names_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text)).select(["dose", "mass"])


def test_rows_with_missing_values_are_left_out_and_counted(saved):
    text = "x,y,kind,unused\n1,NA,a,1\n2,5,None,\n#DIV/0!,6,b,1\n4,-,b,1\n5,7,,1\n6,8,b,1\n"
    selection = read_table(saved(text)).select(["x", "y", "kind"])
    assert [each.tolist() for each in selection.columns] == [[2, 6], [5, 8], ["None", "b"]]
    assert selection.columns[0].index.tolist() == [3, 7]
    assert selection.left_out == 4
    assert "4 of 6 rows" in selection.notes[0]


def test_labels_can_stay_as_written(saved):
    selection = read_table(saved("g,y\n1.10,1\n1.1,2\n007,3\n")).select(["g"], as_text=["G"])
    assert selection.columns[0].tolist() == ["1.10", "1.1", "007"]


def test_an_ambiguous_decimal_mark_is_not_guessed(column, saved):
    with pytest.raises(InputError, match=r"row 2: '1.234'.*--decimal"):
        column("1.234", "12")
    assert column("1.234", "12", decimal="comma") == [1234, 12]
    assert column("1.234", "12", decimal="point") == [1.234, 12]
    with pytest.raises(InputError, match="--decimal"):
        read_table(saved('a,b\n1.234,"1,5"\n')).select(["a"])
    assert column("1.234", "0.125") == [1.234, 0.125]
    for text, expected in [("a;b\n1.234;0,5\n", 1234), ("a,b\n1.234,5\n", 1.234)]:
        assert read_table(saved(text)).select(["a"]).columns[0].tolist() == [expected]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-01-31"),
        ("2024/02/01", "2024/1/31"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/24", "1/31/24"),
        ("01.02.2024", "31.01.2024"),
        ("1 Feb 2024", "31-Jan-24"),
        ("Feb 1, 24", "31/Jan/2024"),
        ("February 1, 2024", "Jan 31 2024"),
        ("2/1/2024 12:00 AM", "1/31/2024 12:00 AM"),
        ("2024-02-01T01:00:00+01:00", "2024-01-31T00:00:00Z"),
    ],
)
def test_dates_in_their_usual_spellings(column, cells):
    assert column(*cells) == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 1, 31)]


def test_two_digit_years_and_months(column):
    for cells in [("25-Mar-69", "25 Mar 68 9:30"), ("25/03/69", "25/03/68")]:
        assert [each.year for each in column(*cells)] == [1969, 2068]
    for cells in [("02/2020", "11/2020"), ("2-2020", "2020-11"), ("02.2020", "11.2020")]:
        assert column(*cells) == [pd.Timestamp(2020, 2, 1), pd.Timestamp(2020, 11, 1)]
    assert column("10.2020", "11.2020") == [10.202, 11.202]


def test_a_change_of_time_zone_is_noted(saved):
    table = read_table(saved("a,b\n2024-01-31 09:00+01:00,2024-01-31 09:00\n"))
    assert "converted to UTC" in table.select(["a"]).notes[0]
    assert table.select(["b"]).notes == ()


def test_letter_case_tells_codes_apart_but_not_words(saved):
    text = "ok,gene,y\nYes,AA,1\nyes,Aa,2\nyes,aa,3\nNO,aa,4\nNo,AA,5\nNo,AA,6\n"
    selection = read_table(saved(text)).select(["ok", "gene"])
    assert [set(each) for each in selection.columns] == [{"yes", "No"}, {"AA", "Aa", "aa"}]
    assert "one label" in selection.notes[0]
    assert "different codes" in selection.notes[1]


def test_blank_rows_and_recurring_totals_lose_no_data(saved):
    part = "sex,y\nmale,1\nTotal,2\nfemale,3\n"
    for text in part + "\n" + part, part + "\nTotal,NA\nmale,4\nmale,5\n":
        assert read_table(saved(text)).select(["sex"]).columns[0].index[0] == 2


def test_an_ambiguous_date_is_not_guessed(column):
    with pytest.raises(InputError, match=r"'01/02/2024'.*--dates"):
        column("01/02/2024", "03/04/2024")
    assert column("01/02/2024", dates="day-first") == [pd.Timestamp(2024, 2, 1)]
    assert column("01/02/2024", dates="month-first") == [pd.Timestamp(2024, 1, 2)]
    for cells in [("31/01/2024", "01/31/2024"), ("2024-01-31", "2024-13-01")]:
        with pytest.raises(InputError, match="not a date"):
            column(*cells)


def test_times_of_day(column):
    times = column("9:30", "12:15:30 AM", "1:00 pm")
    assert [each.total_seconds() for each in times] == [34200, 930, 46800]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Trial"], [], ["Day", "Mass"], [dt.date(2024, 1, 2), 1.234, "a note"]]:
        book.active.append(row)
    book.active.append([dt.datetime(2024, 1, 3, 6), 2])
    book.create_sheet("Cover", 0).append(["Exported on Monday"])
    other = book.create_sheet("Other")
    other.append(["Mass", "At"])
    other.append([9, dt.timedelta(hours=25)])
    book.save(path := tmp_path / "book.XLSX")
    selection = read_table(path).select(["day", "mass"])
    assert selection.columns[0].tolist() == [pd.Timestamp(2024, 1, 2), pd.Timestamp(2024, 1, 3, 6)]
    assert selection.columns[1].tolist() == [1.234, 2]
    assert "--sheet" in selection.notes[0]
    (at,) = read_table(path, sheet="Other").select(["at"]).columns
    assert at.tolist() == [pd.Timedelta(hours=25)]


def test_files_that_cannot_be_read(saved, tmp_path, monkeypatch):
    for path, message in [
        (tmp_path / "absent.csv", "no file"),
        (saved(CLEAN, "wide.csv", "utf-16"), "not UTF-8"),
        (saved(CLEAN, "text.xlsx"), "not a readable Excel workbook"),
        (saved(CLEAN, "old.xls"), "Save 'old.xls' as"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path)
    monkeypatch.setattr(table, "MOST_CELLS", 5)
    with pytest.raises(InputError, match="over 5 cells"):
        read_table(saved(CLEAN))
    monkeypatch.setattr(rows, "MOST_BYTES", 10)
    with pytest.raises(InputError, match="the limit is"):
        read_table(saved(CLEAN))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_written_numbers_are_read_back_exactly(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("round") / "numbers.csv"
    write_csv(path, pd.DataFrame({"i": range(len(values)), "value": values}))
    np.testing.assert_array_equal(read_table(path).select(["value"]).columns[0], values)


def test_written_text_stays_text(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", " @a", "b;=c"], "fit": [-1.5, 2.0, 3.0]})
    write_csv(tmp_path / "out.csv", frame)
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ['"\'=name","fit"', '"\'=1+1",-1.5', '"\' @a",2.0', '"b;=c",3.0']
    assert frame.iloc[0, 0] == "=1+1"
