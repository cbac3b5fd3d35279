"""Feeds damaged files to the file readers. Anything but a result or a plain refusal is a failure.

python tests/benchmarks/fuzz_files.py [SECONDS] [SEED]
"""

import faulthandler
import io
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import xlsxwriter

from softsense.adapters.files.readings import readings
from softsense.adapters.files.table import Table
from softsense.adapters.files.write_csv import csv_bytes
from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY

HANG_SECONDS = 30
WANTED = [
    s for name, s in GLOSSARY.items() if name.startswith(("ash", "moisture", "gamma", "softening", "layer"))
]
LAS = (
    "~V\nVERS. 2.0 :\nWRAP. {} :\nDLM. {} :\n~W\nNULL. -999.25 :\nWELL. A : w\nDATE. 13-DEC-86 : d\n"
    "~C\nDEPT.F :\nGR.GAPI :\nTIME.S :\n~A\n"
)
TEXTS = {
    "csv": "Title\n,,Dry basis\nsample,date,Ash (%),ST,basis\n"
    ',,%,°C,\nA,2027-01-04 08:00:00,1.5,>1500,ar\n"B,1",,n/a,1,db\n',
    "semicolons": "机组;Date;Time;全水;Aad\n5号;13/01/2027;8:30;1,5;1.234,5\n"
    "6号;04/01/2027;9:00;(2,5);3 %\nTotal;;;1;2\n",
    "json lines": '{"time": 1700000000, "ash": 1.5, "a": {"b": [1]}}\n{"ash": "2,5", "layer": null}\n',
    "json": '[{"depth": 1, "GR": 50},\n {"depth": 2, "well": "x"}]',
    "las": LAS.format("NO", "SPACE") + "1.0 50 0\n2.0-999.25 1\n3.0 7.1101.2\n",
    "wrapped las": LAS.format("YES", "SPACE") + "1\n50 0\n2\n60 1\n",
    "las 3": LAS.format("NO", "COMMA") + '1,50,0\n~Log_Definition\nDEPT.M\n~Log_Data\n"2"\n',
}
PIECES = [
    *(bytes([octet]) for octet in b'\0\n\r\t\x1f\x1a",;|:.-#~<>()[]{}%= \xff\x80'),
    *(
        word.encode()
        for word in [
            "1e999",
            "1e308",
            "nan",
            "~A",
            "~C",
            "sep=",
            "```",
            "ash",
            "time",
            "Total",
            "9999-99-99",
            "24:00",
            "，",
            "",
            "²",
        ]
    ),
    b"9" * 400,
    b"\xff\xfe",
    b"\\ud800",
]


def workbook():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["unit", "date", "ash"])
        sheet.merge_range("B3:B4", "u")
        sheet.write_column("C3", [46000, 46001.5], book.add_format({"num_format": 22}))
        sheet.write_column("D3", [0.1, "x"], book.add_format({"num_format": "0%"}))
    with zipfile.ZipFile(stream) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def damage(data, rng):
    for _ in range(rng.randint(1, 5)):
        at = rng.randrange(len(data) + 1)
        span = data[at : at + rng.choice([1, 3, 30])]
        new = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES) + span, span * rng.choice([2, 2000])])
        data = data[:at] + new + data[at + len(span) :] * (rng.random() > 0.03)
    return data


def damaged_workbook(parts, rng):
    stream, victim = io.BytesIO(), rng.choice([*parts, *["xl/worksheets/sheet1.xml"] * 8, None])
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, damage(data, rng) if name == victim else data)
    return stream.getvalue() if victim else damage(stream.getvalue(), rng)


def main(seconds=60.0, seed=0.0):
    warnings.simplefilter("error")
    rng, parts, outcomes, slowest = random.Random(seed), workbook(), Counter(), 0.0
    failures = {}
    with tempfile.TemporaryDirectory() as folder:
        path, end = Path(folder, "file"), time.monotonic() + seconds
        while time.monotonic() < end:
            kind = "xlsx" if rng.random() < 0.02 else rng.choice(list(TEXTS))  # a workbook starts a process
            data = damaged_workbook(parts, rng) if kind == "xlsx" else damage(TEXTS[kind].encode(), rng)
            path.write_bytes(data)
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            start = time.process_time()
            try:
                columns = Table(path, WANTED).read()
                readings(columns, "asset", 0)
                csv_bytes(columns)
                outcomes["read"] += 1
            except SoftsenseError:
                outcomes["refused"] += 1
            except Exception as error:
                outcomes["crashed"] += 1
                place = str(traceback.extract_tb(error.__traceback__)[-1])
                failures.setdefault(place, f"{kind}: {data[:400]!r}\n{traceback.format_exc(limit=-2)}")
            slowest = max(slowest, time.process_time() - start)
    faulthandler.cancel_dump_traceback_later()
    print(*failures.values(), f"{dict(outcomes)}; the slowest file took {slowest:.2f} s of CPU", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
