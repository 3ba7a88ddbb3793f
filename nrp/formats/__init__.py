"""Instances and rosters from and to files."""

from nrp.formats.instances import read_instance, write_instance
from nrp.formats.native import dumps, fingerprint
from nrp.formats.native_reader import loads

__all__ = ["dumps", "fingerprint", "loads", "read_instance", "write_instance"]
