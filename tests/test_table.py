import datetime as dt
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xsmooth import InputError
from xsmooth.files import rows
from xsmooth.files.csv_output import write_csv
from xsmooth.files.table import read_table

CLEAN = "dose,mass\n1,1200.5\n2,7.25\n3,-0.5\n"


CLEAN_FORMS = [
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
    "Trial 7, spring\nDose;mass;Note, short\n1;1200,5;a\n2;7,25;b\n3;-0,5;c\n",
    "# Trial 7, spring\n# by the lab\n" + CLEAN,
    "# " + CLEAN,
]
ALIGNED_FORMS = [
    "# Trial 7, spring\n# logger 2 of 3\n dose   mass\n   1  1200.5\n   2    7.25 \n   3    -0.5\n",
    "# Trial 7\n# dose mass\n1 1200.5\n2 7.25\n3 -0.5\n",
    'dose  mass  "the site"\n1  1200,5  "upper field"\n2  7,25  b\n3  -0,5  c\n',
]


@pytest.mark.parametrize("text", CLEAN_FORMS + ALIGNED_FORMS)
def test_a_file_as_people_save_it_gives_the_clean_result(saved, text):
    selection = read_table(saved(text)).select(["Dose", "mass"])
    assert [each.tolist() for each in selection.columns] == [[1, 2, 3], [1200.5, 7.25, -0.5]]
    assert len(selection.notes) == (text in ALIGNED_FORMS)


UNUSED = [
    ["1.1", "1.2", "2.10"],
    ["1,2", "3,4,5,6", "7,8"],
    ["03.2020", "04.2020"],
    ["0,5"],
    ["1.050", "980"],
    ["a;b", "1;2;3"],
    ["4|5|6"],
    ["31/01/2024", "01/31/2024"],
    ["", "", "see 1 2 3"],
    ["", "NA", "-999", "***"],
    ["word", "two words", "Müller"],
]
DOUBTFUL_FORMS = [
    "dose;mass\n03.2020;980\n04.2020;1.050\n",
    "dose,mass\n01/02/2024,980\n13/02/2024,1.050\n",
    "dose\tmass\n1\t1,050\n2\t2,250\n",
    "dose,mass\n01/02/2024,1\n03/04/2024,2\n",
]


def outcome(path):
    try:
        return [each.tolist() for each in read_table(path).select(["dose", "mass"]).columns]
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("text", CLEAN_FORMS + ALIGNED_FORMS + DOUBTFUL_FORMS)
def test_a_column_that_is_not_in_use_changes_nothing(saved, rng, text):
    expected, lines = outcome(saved(text)), text.splitlines()
    header = next(i for i, line in enumerate(lines) if "dose" in line.lower())
    separator = next(each for each in "\t;|, " if each in lines[header])
    for _ in range(40):
        pool = UNUSED[rng.integers(len(UNUSED))]
        cells = [rng.choice(["note", "2020", "a, b", "No."]), *rng.choice(pool, len(lines))]
        cells = [f'"{c}"' if separator in c or (separator == " " and not c) else c for c in cells]
        in_front = rng.integers(2) and not lines[header].startswith(("#", "\ufeff"))
        wider = [
            separator.join([line, cell][:: -1 if in_front else 1]) if line.strip(", ") else line
            for line, cell in zip(lines[header:], cells, strict=False)
        ]
        assert outcome(saved("\n".join(lines[:header] + wider))) == expected, wider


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
        ("dose mass\n1 2\n3\n4 5\n6 7\n", "Row 3 has 1 cells between its spaces"),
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


def test_a_table_of_words_is_not_split_at_its_spaces(saved):
    table = read_table(saved("age group,smokes daily\n18 to 24,yes\n25 to 34,no\n35 to 44,no\n"))
    assert table.header == ("age group", "smokes daily")


def test_labels_can_stay_as_written(saved):
    selection = read_table(saved("g,y\n1.10,1\n1.1,2\n007,3\n")).select(["g"], as_text=["G"])
    assert selection.columns[0].tolist() == ["1.10", "1.1", "007"]


def test_blank_rows_and_recurring_totals_lose_no_data(saved):
    part = "sex,y\nmale,1\nTotal,2\nfemale,3\n"
    for text in part + "\n" + part, part + "\nTotal,NA\nmale,4\nmale,5\n":
        assert read_table(saved(text)).select(["sex"]).columns[0].index[0] == 2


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


def test_a_percentage_is_the_same_in_a_workbook_and_its_csv(saved, tmp_path):
    book = openpyxl.Workbook()
    for row in ["rate", "shown"], [0.126, 12.6], [0.07123, 7.123], [1, 100]:
        book.active.append(row)
    for rate, shown in book.active.iter_rows(min_row=2):
        rate.number_format, shown.number_format = "0.0%", '0.0"%"'
    book.save(tmp_path / "book.xlsx")
    for path in tmp_path / "book.xlsx", saved("rate,shown\n12.6%,12.6\n7.123%,7.123\n100%,100\n"):
        selection = read_table(path).select(["rate", "shown"])
        assert [each.tolist() for each in selection.columns] == [[12.6, 7.123, 100]] * 2
        assert "12% is 12" in selection.notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_named_encodings_and_compressed_text(saved, tmp_path, encoding):
    path = saved("Größe\tn\r\n1,5\t2\r\n", encoding=encoding)
    (packed := tmp_path / "table.CSV.GZ").write_bytes(gzip.compress(path.read_bytes()))
    for each in path, packed:
        table = read_table(each, encoding=encoding.removesuffix("-sig"))
        assert table.select(["größe"]).columns[0].tolist() == [1.5]
    with pytest.raises(InputError, match="--encoding klingon is not known"):
        read_table(path, encoding="klingon")


def test_the_size_limit_applies_to_unpacked_text(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,2\n" * 1000))
    monkeypatch.setattr(rows, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is"):
        read_table(path)


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    days = pd.date_range("2024-01-01", periods=3, tz="Europe/Berlin", name="day")
    frame = pd.DataFrame({"2020": [1.234, None, 0.1 + 0.2], "site": ["a", "b", "c"]}, days)
    frame.to_parquet(path := tmp_path / "table.parquet")
    day, value, site = read_table(path).select(["day", "2020", "site"]).columns
    assert day.tolist() == days[::2].tz_convert(None).tolist()
    assert (value.tolist(), site.tolist()) == ([1.234, 0.1 + 0.2], ["a", "c"])


@pytest.mark.parametrize(
    "mass",
    [
        [1.25, None, 3.5, 4.0, 2.5, 7.0],
        [1.25, 2.0, 3.5, 4.0, 2.5, 13.25],  # a total
        [1.25, 2.0, -999.0, 4.0, 2.5, 7.0],
        [1.25, 2.0, np.inf, 4.0, 2.5, 7.0],
        [20240130.0, 20240131.0, None, 20240201.0, 20240202.0, 20240205.0],
        pd.date_range("2024-01-01", periods=6, freq="90min"),
        ["2024-01-01 09:30"] * 5 + ["2024-13-01 09:30"],
    ],
)
def test_parquet_reads_as_its_csv_does(tmp_path, mass):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"dose": [1.5, 2.5, 3.0, 4.0, 5.0, 16.0], "mass": mass})
    frame.to_parquet(tmp_path / "table.parquet")
    frame.to_csv(tmp_path / "table.csv", index=False)
    assert outcome(tmp_path / "table.parquet") == outcome(tmp_path / "table.csv")


def test_padding_with_nul_is_no_part_of_a_cell(saved):
    padded = outcome(saved(CLEAN.replace("7.25", "7.25\0\0") + "\0" * 20))
    assert padded == outcome(saved(CLEAN))


def test_a_parquet_files_missing_cells_stay_empty(tmp_path):
    pytest.importorskip("pyarrow")
    days = [dt.date(2024, 1, 1), None, dt.date(2024, 1, 3)]
    pd.DataFrame({"dose": [1, 2, 3], "day": days, "note": None}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").cells().iloc[1].tolist() == ["2", "", ""]


@pytest.mark.parametrize("cell", ["1e", "1-2", "1_0", "+-1", "1.2.3", "e5", '"1\n2"'])
def test_a_near_number_is_named_by_its_row_in_a_long_file(saved, cell):
    text = "dose,mass\n" + "1,2.5\n\n" * 700 + f"2,{cell}\n"
    assert "row 1,402" in outcome(saved(text))


def test_the_largest_floats_are_read_without_a_warning(saved):
    assert outcome(saved("dose,mass\n1,0\n2,1e308\n3,-9e307\n4,-9.9\n"))[1][1] == 1e308


@pytest.mark.parametrize("label", ["Median", "Overall", "Total sales", "Gesamtergebnis", "合計"])
@pytest.mark.parametrize("kind", ["sum", "mean", "median"])
def test_a_summary_row_is_known_by_its_values(saved, rng, label, kind):
    values = pd.DataFrame(rng.normal(50, 15, (25, 2)).round(1), columns=["x", "y"])
    body = values.rename("shop {}".format).to_csv(index_label="shop")
    summary = "{},{:.1f},{:.1f}\n".format(label, *values.agg(kind))
    for text in summary, summary + "SD,15.1,14.2\n\nSource: the shops\n":
        with pytest.raises(InputError, match=f"Row 27 .*{label}.* the {kind} of 'x' and"):
            read_table(saved(body + text)).select(["x", "y"])
    assert len(read_table(saved(body + f"{label},61.3,40.2")).select(["x", "y"]).columns[0]) == 26


def test_a_telling_label_makes_up_for_coarse_values(saved):
    body = "name,x,y\na,1,5\nb,2,7\nc,3,6\nd,2,9\ne,4,7\n"
    assert len(read_table(saved(body + "f,2,7")).select(["x", "y"]).columns[0]) == 6
    with pytest.raises(InputError, match="summary"):
        read_table(saved(body + "Median,2,7")).select(["x", "y"])


def test_a_total_is_refused_without_a_label_or_an_x(saved):
    body = "x,y\n1,10.5\n2,30.1\n3,22.4\n4,17.9\n5,9.3\n"
    for total in "15,90.2", ",90.2":
        with pytest.raises(InputError, match=r"Row 7 .* sum of 'y'"):
            read_table(saved(body + total)).select(["x", "y"])


@pytest.mark.parametrize("name", ["y", "consumption"])
def test_a_columns_name_has_no_part_in_finding_a_total(saved, name):
    text = f"{name}\n10.25\n30.75\n22.5\n17.5\n9.25\n18.05\n"  # The last is the others' mean.
    assert len(read_table(saved(text)).select([name]).columns[0]) == 6


def test_ordinary_rows_are_not_taken_for_summaries(saved, rng):
    for _ in range(200):
        n, spread = rng.integers(6, 40), rng.choice([0.5, 3, 30])
        frame = pd.DataFrame(rng.normal(0, spread, (n, 2)).round(), columns=["x", "y"])
        text = frame.rename("shop {}".format).to_csv(index_label="shop")
        assert len(read_table(saved(text)).select(["x", "y"]).columns[0]) == n


def test_files_that_cannot_be_read(saved, tmp_path, monkeypatch):
    for path, message in [
        (tmp_path / "absent.csv", "no file"),
        (saved(CLEAN, "wide.csv", "utf-16"), "not UTF-8.*--encoding"),
        (saved(CLEAN, "text.csv.gz"), "not a readable gzip file"),
        (saved(CLEAN, "text.xlsx"), "not a readable Excel workbook"),
        (saved(CLEAN, "old.xls"), "Save 'old.xls' as"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path)
    monkeypatch.setattr(rows, "MOST_CELLS", 5)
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
