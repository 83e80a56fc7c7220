"""The options of every command that reads a table. The reader's messages name them."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(purpose: str, metavar: str | None = None) -> Any:
    return typer.Option(help=purpose, metavar=metavar, rich_help_panel="Reading the file")


TableArgument = Annotated[Path, typer.Argument(help="A text table, workbook or Parquet file.")]
DecimalOption = Annotated[str | None, _option("point or comma, where 1.234 could mean either.")]
DatesOption = Annotated[
    str | None,
    _option("day-first, month-first or year-first, as for 01/02/24; none if 20240102 is a number."),
]
TimesOption = Annotated[str | None, _option("hours (the default) or minutes: the 9 in 9:45.")]
MissingOption = Annotated[
    list[str] | None, _option("A code for missing values, such as -99; repeatable.", "CODE")
]
EncodingOption = Annotated[
    str | None, _option("Of a text file, such as cp1252 or utf-16. Default: UTF-8.", "NAME")
]
SheetOption = Annotated[str | None, _option("The sheet of a workbook. Default: the first.")]
