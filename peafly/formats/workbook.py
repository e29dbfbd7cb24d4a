"""The cells of Excel and OpenDocument workbooks. anydoc reads them too, in twenty times the memory."""

from collections.abc import Iterator
from io import BytesIO

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

from peafly.formats.unreadable import Unreadable


def rows(data: bytes) -> Iterator[str]:
    """The name of each sheet, then its rows, with tabs between the cells that hold something."""
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
        for sheet in workbook.sheets_metadata:
            yield sheet.name
            if sheet.typ == SheetTypeEnum.WorkSheet:
                cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                for row in cells.iter_rows() if cells.height else ():
                    if text := "\t".join(_shown(cell) for cell in row if cell != ""):
                        yield text
    except PasswordError as error:
        raise Unreadable("encrypted", "it needs a password") from error
    except CalamineError as error:
        raise Unreadable("damaged", str(error)) from error


def _shown(cell: object) -> str:
    # A spreadsheet shows 15 digits, and no ".0" after a whole number.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
