"""Instances from and to files. The format of a file is recognised from its content."""

from pathlib import Path

from nrp.formats import curtois
from nrp.formats.native import dumps
from nrp.formats.native_reader import loads
from nrp.formats.parsing import Cursor
from nrp.problem import Instance
from nrp.tables import File, read_text


def read_instance(*paths: File) -> Instance:
    text = read_text(paths[0])
    if text.lstrip().startswith("{"):
        return loads(text, paths[0])
    with Cursor(paths[0]) as at:
        return curtois.read(text, Path(paths[0]).stem, at)


def write_instance(instance: Instance, path: File) -> None:
    Path(path).write_text(dumps(instance), encoding="utf-8")
