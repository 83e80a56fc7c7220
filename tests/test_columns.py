"""What one column's cells mean: numbers, missing values, labels, dates and times."""

import pandas as pd
import pytest

from xsmooth import InputError
from xsmooth.files.table import read_table


@pytest.fixture
def selected(saved):
    def read(*cells, **options):
        text = "row;value\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
        return read_table(saved(text), **options).select(["value"])

    return read


@pytest.fixture
def column(selected):
    return lambda *cells, **options: selected(*cells, **options).columns[0].tolist()


@pytest.fixture
def said(selected):
    return lambda *cells, **options: " ".join(selected(*cells, **options).notes)


def days(*texts):
    return list(map(pd.Timestamp, texts))


def test_an_ambiguous_decimal_mark_is_not_guessed(column, saved):
    with pytest.raises(InputError, match=r"row 2: '1.234'.*--decimal"):
        column("1.234", "12")
    assert column("1.234", "12", decimal="comma") == [1234, 12]
    assert column("1.234", "12", decimal="point") == [1.234, 12]
    assert column("1.234", "0.125") == [1.234, 0.125]
    selection = read_table(saved("a,b\n1.234,5\n")).select(["a"])
    assert selection.columns[0].tolist() == [1.234]
    assert "1.234 is a fraction; --decimal comma" in selection.notes[0]


@pytest.mark.parametrize(
    "text",
    ["x;y\n03.2020;980\n04.2020;1.050\n", "x;y\n1.1;980\n1.2;1.050\n", 'x,y\n"1,5",980\n2,1.050\n'],
)
def test_no_column_settles_anothers_decimal_mark(saved, text):
    with pytest.raises(InputError, match="--decimal"):
        read_table(saved(text)).select(["x", "y"])
    assert read_table(saved(text), decimal="comma").select(["y"]).columns[0].tolist() == [980, 1050]


def test_a_number_without_the_others_sign_is_named(column):
    with pytest.raises(InputError, match=r"row 3: '0\.07' lacks the %"):
        column("12.6%", "0.07", "9%")
    assert column("5%", "10%", "control") == ["5%", "10%", "control"]


def test_punctuation_is_missing_among_numbers_only(column, said):
    assert column("1", ":", "***", "2", "…", "__") == [1, 2]
    assert "read as missing: '***', ':'" in said("1", ":", "***", "2")
    assert column("+", "-", "+") == ["+", "-", "+"]
    with pytest.raises(InputError, match=r"row 3: 'n\.d\.'.*--missing"):
        column("1", "n.d.", "2")
    assert column("1", "n.d.", "2", missing="N.D.") == [1, 2]


@pytest.mark.parametrize("code", ["-99.99", "-999", "9999", "999.9"])
def test_a_code_for_missing_values_is_not_fitted(column, code):
    cells = ["12.5", code, "14", "9.5"]
    with pytest.raises(InputError, match=f"row 3.*--missing {code} .*--missing none"):
        column(*cells)
    assert column(*cells, missing=[code]) == [12.5, 14, 9.5]
    assert column(*cells, missing="none") == [12.5, float(code), 14, 9.5]


def test_codes_match_by_value_and_nines_among_their_like_are_values(column, said):
    assert column("−99,990", "1,5", "-9,0", "2", missing=[-99.99, -9]) == [1.5, 2]
    assert column("9.000", "9", "1,5", missing=9) == [9000, 1.5]
    assert column("$5", "$-99", "-$99.00", "$7", missing=-99) == [5, 7]
    assert said("999", "849", "499", "1099") == ""
    assert "--missing -9.99" in said("0.1", "-9.99", "-0.5")


def test_na_is_a_label_among_labels_of_its_shape(column, said):
    assert column("EU", "NA", "AS") == ["EU", "NA", "AS"]
    assert column("Ca", "Na", "K", "NA") == ["Ca", "Na", "K"]
    assert "--missing NA" in said("EU", "NA", "AS")
    assert column("EU", "NA", "AS", missing="NA") == ["EU", "AS"]
    assert "--missing none" in said("EMEA", "APAC", "NA")
    assert column("EMEA", "APAC", "NA", missing="none") == ["EMEA", "APAC", "NA"]
    for others in ("north", "south"), ("YES", "NO"), ("MALE", "FEMALE"):
        assert column(*others, "NA") == list(others)


def test_labels_that_look_alike_are_one(column):
    cells = "South side", "South\u00a0side", "South  side\u200b", "Cafe\u0301", "Caf\u00e9"
    assert set(column(*cells)) == {"South side", "Café"}


def test_letter_case_tells_codes_apart_but_not_words(saved):
    text = "ok,gene,y\nYes,AA,1\nyes,Aa,2\nyes,aa,3\nNO,aa,4\nNo,AA,5\nNo,AA,6\n"
    selection = read_table(saved(text)).select(["ok", "gene"])
    assert [set(each) for each in selection.columns] == [{"yes", "No"}, {"AA", "Aa", "aa"}]
    assert "one label" in selection.notes[0]
    assert "different codes" in selection.notes[1]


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


def test_months(column):
    for cells in [("02/2020", "11/2020"), ("2-2020", "2020-11"), ("02.2020", "11.2020")]:
        assert column(*cells) == [pd.Timestamp(2020, 2, 1), pd.Timestamp(2020, 11, 1)]
    assert column("10.2020", "11.2020") == [10.202, 11.202]


def test_a_change_of_time_zone_is_noted(saved):
    table = read_table(saved("a,b\n2024-01-31 09:00+01:00,2024-01-31 09:00\n"))
    assert "converted to UTC" in table.select(["a"]).notes[0]
    assert table.select(["b"]).notes == ()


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


@pytest.mark.parametrize(
    "cell",
    [
        "2024-06-01 10:00 GMT+0200",
        "2024-06-01 10:00 UTC+02:00",
        "2024-06-01 03:00 GMT-5",
        "2024-06-01 1:30 pm GMT+5:30",
        "1 June 2024 10:00:00 +02",
        "Sat Jun 01 2024 10:00:00 GMT+0200 (Central European Summer Time)",
        "2024-06-01 08:00 UTC",
    ],
)
def test_an_offset_keeps_its_sign(column, cell):
    assert column(cell) == days("2024-06-01 08:00")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-06-01 10:00 IST"], "no time of day such as"),
        (["2024-06-01 10:00Z", "2024-06-01 11:00"], "row 3.* no time zone"),
        (["3/9/1848", "3/-9/1848", "3/19/1848"], "row 3.* not a date"),
        ([f"24-01-{day:02}" for day in range(1, 32)], r"year-first \(1 January 2024\)"),
        (["24/01/01", "24/01/31", "24/01/15"], "year-first"),
        (["20.01.01", "20.12.01", "21.01.01", "24.06.01"], "year-first"),
        (["24-Jan-01", "24-Jan-30"], "year-first"),
        (["Jan-20", "Jan-21", "Jan-22"], "a day without its year.*--dates month-first"),
        (["30-Jan", "31-Jan", "01-Feb"], "a day without its year"),
        (["2020.1", "2020.11", "2020.12", "2021.01"], "--dates none"),
        (["2020.1", "2020.2", "2020.3", "2020.4", "2021.1"], "month, quarter or week"),
        (["11.2020", "12.2020", "1.2021"], "month, quarter or week"),
        (["202351", "202352", "202401"], "month, quarter or week"),
        (["202003", "202004", "202101"], "month, quarter or week"),
        ([f"{day:02}/02/23" for day in range(1, 30)], "row 30: '29/02/23' is no date"),
        (["240130", "240131", "240201"], "year-first.*--dates none"),
        ([*range(20240101, 20240121), 20241301], "row 22.* not a date"),
        (["59:30", "1:02:10"], "--times minutes"),
    ],
)
def test_dates_and_times_that_the_column_cannot_settle(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(*cells)


@pytest.mark.parametrize(
    ("cells", "order", "expected"),
    [
        ("24-01-01 24-01-31", "year-first", "2024-01-01 2024-01-31"),
        ("20231230 20231231 20240101", None, "2023-12-30 2023-12-31 2024-01-01"),
        ("202312302330 202401010005", None, "2023-12-30T23:30 2024-01-01T00:05"),
        ("31122023 1012024", None, "2023-12-31 2024-01-01"),
        ("2020.11 2020.12 2021.01", None, "2020-11 2020-12 2021-01"),
        ("202011 202012 202101", None, "2020-11 2020-12 2021-01"),
        ("Dec-19 Jan-20 Feb-20", None, "2019-12 2020-01 2020-02"),
        ("Jan-20 Jan-21", "month-first", "2020-01 2021-01"),
    ],
)
def test_dates_that_could_be_something_else_say_how_they_were_read(
    selected, cells, order, expected
):
    selection = selected(*cells.split(), dates=order)
    assert selection.columns[0].tolist() == days(*expected.split())
    assert "read as" in selection.notes[0]


@pytest.mark.parametrize(
    ("spelling", "step"), [("%d-%b-%y", "MS"), ("%d/%m/%y", "ME"), ("%d-%m-%y", "D")]
)
def test_a_regular_series_shows_that_its_year_is_last(column, spelling, step):
    series = pd.date_range("2020-01-01", periods=48, freq=step)
    assert column(*series.strftime(spelling)) == series.tolist()


def test_numbers_that_only_resemble_dates_stay_numbers(column):
    for cells in (
        "2020.25 2020.5 2021.0",
        "1.2000 1.2010 2.1999",
        "1999.5 2000.5 2001.5",
        "201201 201202 201203",
    ):
        assert column(*cells.split()) == list(map(float, cells.split()))
    assert column("20231230", "20240101", dates="none") == [20231230, 20240101]


@pytest.mark.parametrize(
    "years",
    [
        (1950, 1962, 1975),
        (1968, 1969),
        (1995, 2005),
        (1970, 2024),
        (2024, 2060),
        (1930, 1950, 1975),
    ],
)
def test_two_digit_years_form_one_run_and_the_output_says_which(selected, years):
    selection = selected(*(f"01/15/{year % 100:02}" for year in years))
    assert tuple(selection.columns[0].dt.year) == years
    assert f"two-digit years as {years[0]} to {years[-1]}" in selection.notes[0]


def test_the_output_says_what_two_parts_of_a_time_are(column, said):
    assert "9:45 is read as hours and minutes; --times minutes" in said("9:45", "10:02")
    for cells, options, seconds in [
        (["9:45"], {}, [35100]),
        (["9:45", "1:02:10"], {"times": "minutes"}, [585, 3730]),
        (["9:45.5", "10:02"], {}, [585.5, 602]),
    ]:
        assert [each.total_seconds() for each in column(*cells, **options)] == seconds
