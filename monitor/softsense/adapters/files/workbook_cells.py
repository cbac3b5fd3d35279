"""A script: a workbook on standard input to the text of its visible sheets on standard output.

It runs apart because a damaged workbook can make the native reader abort its whole process.
"""

import sys

import fastexcel
import msgspec
import polars as pl


def _exact(text: pl.Series, numbers: pl.Series) -> list[str]:
    """As text, the reader cuts numbers to nine decimals; put the rest back."""
    cut = (text.cast(pl.Float64, strict=False) - numbers).abs().is_between(0, 1e-9, closed="right")
    return numbers.cast(pl.String).zip_with(cut.fill_null(False), text).fill_null("").to_list()


def main() -> None:
    sheets = {}
    try:
        book = fastexcel.read_excel(sys.stdin.buffer.read())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.height and sheet.width:
                numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
                columns = zip(sheet.selected_columns, sheet.to_polars(), numbers, strict=True)
                sheets[name] = {info.absolute_index: _exact(text, exact) for info, text, exact in columns}
    except fastexcel.FastExcelError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(msgspec.msgpack.encode(sheets))


if __name__ == "__main__":
    main()
