import os

import numpy as np
import pytest

from softsense.adapters.decode.source import Source
from softsense.adapters.files.folder import SETTLE, WatchedFolder
from softsense.adapters.files.readings import readings
from softsense.columns import NO_TIME
from softsense.packing import pack, unpack
from softsense.signals import GLOSSARY


class Laboratory:
    def __init__(self, folder):
        self.folder, self.now = folder, 10**18
        self.watched = WatchedFolder(Source(folder=folder, asset="unit1"), GLOSSARY.values())

    def save(self, content, name="coal.csv"):
        (self.folder / name).write_text(content)
        os.utime(self.folder / name, ns=(self.now, self.now))

    def poll(self):
        self.now += SETTLE
        rows, rejects = self.watched.poll(self.now)
        return [row.values[0] for row in rows], [reject.reason for reject in rejects]

    def settled(self):
        first, second = self.poll(), self.poll()
        return first[0] + second[0], first[1] + second[1]

    def drop(self, content, name="coal.csv"):
        self.save(content, name)
        return self.settled()

    def restart(self, **settings):
        state = unpack(pack(self.watched.snapshot()))
        self.watched = WatchedFolder(Source(folder=self.folder, asset="unit1", **settings), GLOSSARY.values())
        self.watched.restore(state)


@pytest.fixture
def lab(tmp_path):
    return Laboratory(tmp_path)


def test_a_file_is_read_once_it_has_stopped_changing(lab):
    for content in ("ash\n1", "ash\n12\n3", "ash\n12\n34\n"):
        lab.save(content)
        assert lab.poll() == ([], [])
    assert lab.poll() == ([12, 34], [])
    assert lab.settled() == ([], [])


@pytest.mark.parametrize("name", ["~$coal.xlsx", ".~lock.coal.csv#", "coal.csv.part", "A1.tmp", ".coal.csv"])
def test_lock_and_temporary_files_are_ignored(lab, name):
    assert lab.drop("ash\n1\n", name) == ([], [])


def test_a_sheet_saved_again_yields_its_new_and_changed_rows(lab):
    lab.drop("sample,ash\nA,1\nB,2\n")
    lab.restart()
    assert lab.drop("ash,sample,sulfur\n3,C,\n1,A,\n2.5,B,\n")[0] == [3, 2.5]
    assert lab.drop("sample,ash\nA,1\nB,2\nC,3\n")[0] == [2]


def test_rows_without_identity_are_counted(lab):
    assert lab.drop("ash\n1\n2\n")[0] == [1, 2]
    assert lab.drop("ash\n5\n1\n2\n2\n")[0] == [5, 2]
    assert lab.drop("ash\n1\n")[0] == []
    assert lab.drop("ash\n5\n1\n2\n2\n")[0] == []


def test_a_sheet_under_a_new_name_is_recognised(lab):
    lab.drop("ash\n1\n2\n")
    assert lab.drop("ash\n1\n2\n3\n", "coal v2.csv")[0] == [3]
    (lab.folder / "coal v2.csv").rename(lab.folder / "final.csv")
    assert lab.settled() == ([], [])


def test_one_equal_analysis_in_a_second_file_is_a_second_sample(lab):
    assert [lab.drop("ash\n1\n", name)[0] for name in ("monday.csv", "tuesday.csv")] == [[1], [1]]


def test_faults_are_told_once_and_cost_nothing_else(lab):
    rows, (reason,) = lab.drop("ash\n1\nlost\n")
    assert rows == [1]
    assert "coal.csv, line 3" in reason
    assert len(lab.drop("PK\x03\x04")[1]) == 1
    assert lab.drop("ash\n0.5\n1\nlost\n") == ([0.5], [])


def test_a_refused_file_is_read_once_its_mapping_is_mended(lab):
    rows, (reason,) = lab.drop("Asche\n0.1\n")
    assert not rows
    assert "Asche" in reason
    lab.restart(map={"ash": {"key": "Asche", "scale": 100}})
    assert lab.settled() == ([10], [])


def test_a_folder_that_goes_away_is_reported_once_and_not_forgotten(lab):
    lab.drop("ash\n1\n")
    away = lab.folder.rename(lab.folder.with_name(lab.folder.name + "-away"))
    assert len(lab.settled()[1]) == 1
    away.rename(lab.folder)
    assert lab.settled() == ([], [])
    assert lab.watched.error is None


def test_readings_treat_bounds_as_messages_do():
    columns = {
        "time": np.array([5, NO_TIME]),
        "asset": np.array([None, "b"], dtype=object),
        "sulfur": np.array([0.01, 5.0]),
        "sulfur:bound": np.array([-1.0, 1.0]),
        "softening_temp": np.array([1500.0, 1200.0]),
        "softening_temp:bound": np.array([1.0, 0.0]),
    }
    first, second = readings(columns, "a", 9, historical=True)
    assert first.signals == ("sulfur", "softening_temp", "softening_temp_above")
    assert (first.asset, first.time, first.values, first.historical) == ("a", 5, (0.005, None, 1500), True)
    assert (second.asset, second.time, second.values) == ("b", None, (None, 1200, None))
