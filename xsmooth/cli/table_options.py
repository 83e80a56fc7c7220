"""The options of every command that reads a table. The reader's messages name them."""

from typing import Annotated

import typer

_PANEL = "Reading the file"

DecimalOption = Annotated[
    str | None,
    typer.Option(help="point or comma, where 1.234 could mean either.", rich_help_panel=_PANEL),
]
DatesOption = Annotated[
    str | None,
    typer.Option(
        help="day-first or month-first, where 01/02/2024 could mean either.", rich_help_panel=_PANEL
    ),
]
SheetOption = Annotated[
    str | None,
    typer.Option(help="The sheet of a workbook. Default: the first.", rich_help_panel=_PANEL),
]
