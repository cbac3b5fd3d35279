"""A script: a workbook on standard input to the text of its visible sheets on standard output.

It runs apart because a damaged workbook can make the native reader abort its whole process.
"""

import sys

import fastexcel
import msgspec


def main() -> None:
    sheets = {}
    try:
        book = fastexcel.read_excel(sys.stdin.buffer.read())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.height and sheet.width:
                columns = zip(sheet.selected_columns, sheet.to_polars().fill_null(""), strict=True)
                sheets[name] = {column.absolute_index: cells.to_list() for column, cells in columns}
    except fastexcel.FastExcelError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(msgspec.msgpack.encode(sheets))


if __name__ == "__main__":
    main()
