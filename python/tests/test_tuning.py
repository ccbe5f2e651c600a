"""A file from `trihip tune` steers Python's calls too."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
import trihip
from numpy.testing import assert_array_equal

X = np.arange(200.0 * 200, dtype="float32").reshape(200, 200) % 7


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    if not shutil.which("trihip"):
        pytest.skip("the trihip program is not on the PATH")
    path = tmp_path_factory.mktemp("tuning") / "host.json"
    options = ["--device", "host", "--dtype", "f32", "--seconds", "1", "--out", path]
    subprocess.run(["trihip", "tune", *options], check=True)
    return path


@pytest.fixture(autouse=True)
def untuned_afterwards():
    yield
    trihip.clear_tuning(like=X)


def write(path, file):
    """With the checksum that docs/tuning.md describes."""
    card = file["card"]
    fields = [(file["trihip"], 0), (file["build"], 0), (card["name"], 0)]
    fields.append((card["target"], card["units"]))
    for variant, factors in sorted(file["variants"].items()):
        fields += [(variant, len(factors)), *sorted(factors.items())]
    checksum = 0xCBF29CE484222325
    for text, number in fields:
        packed = struct.pack("<f" if isinstance(number, float) else "<I", number)
        for byte in text.encode() + b"\0" + packed:
            checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    path.write_text(json.dumps({**file, "checksum": f"{checksum:016x}"}))
    return path


def chosen():
    return trihip.plan(trihip.matmul, X, X).kernel


def test_a_tuning_changes_the_choice_until_it_is_cleared(saved, tmp_path):
    before, file = chosen(), json.loads(saved.read_text())
    trihip.load_tuning(str(saved), like=X)
    file["variants"] = {before: dict.fromkeys(file["variants"][before], 1000.0)}
    trihip.load_tuning(write(tmp_path / "slow.json", file), like=X)
    assert chosen() != before
    assert_array_equal(trihip.matmul(X, X), X @ X)
    trihip.clear_tuning(like=X)
    assert chosen() == before


def test_a_file_for_something_else_is_refused(saved, tmp_path):
    file = json.loads(saved.read_text())
    for change, words in [
        ({"card": {**file["card"], "name": "MI300X"}}, 'the card "MI300X"'),
        ({"trihip": "0.0.1"}, "for trihip 0.0.1"),
        ({"build": "1234"}, "build 1234"),
        ({"format": 2}, "its format is 2"),
    ]:
        with pytest.raises(ValueError, match=words):
            trihip.load_tuning(write(tmp_path / "other.json", {**file, **change}), like=X)


def test_a_missing_or_damaged_file_is_refused(tmp_path):
    path = tmp_path / "tuning.json"
    with pytest.raises(FileNotFoundError, match=r"tuning\.json"):
        trihip.load_tuning(path)
    path.write_text('{"format": 1, "trihip"')
    with pytest.raises(ValueError, match="damaged"):
        trihip.load_tuning(path)
    with pytest.raises(TypeError, match="like is of type str"):
        trihip.load_tuning(path, like="rocm:0")
