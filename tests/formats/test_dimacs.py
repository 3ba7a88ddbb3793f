import bz2
import gzip
import lzma

import numpy as np
import pytest
from pysat.formula import CNF, WCNF

from nrp.errors import InputError, TooLargeError
from nrp.formats import dimacs
from nrp.formats.dimacs import is_dimacs, read_dimacs, write_cnf, write_wcnf

CLEAN = b"p cnf 12 2\n1 -12 0\n3 0\n"
LITERALS = [1, -12, 0, 3, 0]


@pytest.fixture
def read(tmp_path):
    def read_bytes(data, name="f.cnf"):
        (tmp_path / name).write_bytes(data)
        return read_dimacs(tmp_path / name)

    return read_bytes


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN[:-1],
        CLEAN.replace(b"\n", b"\r\n"),
        b"c old Mac\r" + CLEAN.replace(b"\n", b"\rc note\r"),
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN + b"%\n0\n\n",
        b"p cnf 12 2\n1\n-12\n0 3\n0\n",
        b"c p cnf 1 1\nc\n\nc caf\xe9 " + b"x" * 100_000 + b"\n" + CLEAN,
        b" P  CNF\t12  2 \n\n 1\t-12 0 \nc between 5 0\n3 c inside\n0\nc after",
    ],
    ids=range(9),
)
def test_every_layout_gives_the_same_formula(data, read):
    formula = read(data)
    assert (formula.n_variables, formula.literals.tolist(), formula.weighted) == (12, LITERALS, False)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma), ("bz2", bz2)])
def test_compressed_files(suffix, module, read):
    assert read(module.compress(CLEAN), f"f.cnf.{suffix}").literals.tolist() == LITERALS
    for broken in (CLEAN, module.compress(CLEAN)[:-9]):
        with pytest.raises(InputError, match="cannot be read"):
            read(broken, f"f.cnf.{suffix}")


@pytest.mark.parametrize(
    "data",
    [
        b"c new form\nh 1 -12 0\n9223372036854775807 3 0\n",
        b"p wcnf 12 2 100\n100 1 -12 0\n99 3 0\n",
        b"p wcnf 12 2\n0 1 -12 0\n99 3 0\n",
    ],
)
def test_a_weight_is_not_taken_for_a_literal(data, read):
    formula = read(data, "f.wcnf")
    assert (formula.n_variables, formula.literals.tolist(), formula.weighted) == (12, LITERALS, True)


def test_a_lone_zero_is_an_empty_clause_if_no_literal_is_pending(read):
    assert read(b"p cnf 1 2\n1\n0\n0\n").literals.tolist() == [1, 0, 0]
    assert read(b"p cnf 0 0").literals.tolist() == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "line 1: expected the header .* found nothing"),
        (b"c\n1 2 0\n", "line 2: expected the header .* found '1 2 0'"),
        (b"p cnf 3\n1 0\n", "line 1: expected the header"),
        (b"p cnf 3 1 1 0\n", "line 1: expected the header"),
        (b"p cnf -3 1\n1 0\n", "line 1: expected the header"),
        (b"c\np cnf 3 2\n1 0\n", "line 2: the header announces 2 clauses, but there are 1"),
        (b"p cnf 3 1\n1 0\n2 0\n", "line 3: there are more than the 1 clauses"),
        (b"p cnf 3 2\r\n1 0\r\n-4 0\r\n", "line 3: the literal -4 is beyond the 3 variables"),
        (b"p cnf 3 1\n18446744073709551617 0\n", "line 2: the literal 18446744073709551617 is beyond"),
        (b"p cnf 3 2\n1 0\n2 3\n\n", "line 3: the last clause does not end with 0"),
        (b"p cnf 3 1\n1 2.0 0\n", "line 2: expected a literal .* found '2.0'"),
        (b"p cnf 3 1\n1 - 2 0\n", "line 2: expected a literal .* found '-'"),
        (b"p cnf 3 1\n1-2 0\n", "line 2: expected a literal .* found '1-2'"),
        (b"p cnf 3 1\n1 0\np cnf 3 1\n", "line 3: expected a literal .* found 'p'"),
        (b"p wcnf 3 1\n1.5 1 0\n", "line 2: expected a clause's weight .* found '1.5'"),
        (b"p wcnf 3 1\n-1 1 0\n", "line 2: expected a clause's weight"),
    ],
)
def test_a_fault_is_named_with_its_line(data, message, read):
    with pytest.raises(InputError, match=f"f.cnf, {message}"):
        read(data)


def test_sizes_beyond_the_limits_are_refused(read, monkeypatch):
    for data in (b"p cnf 1000000000 1\n1 0\n", b"p cnf 1 " + b"9" * 5000 + b"\n1 0\n", b"h 1000000000 0\n"):
        with pytest.raises(TooLargeError, match="limit"):
            read(data, "f.wcnf")
    monkeypatch.setattr(dimacs, "MAX_BYTES", 10)
    for data, name in ((CLEAN, "f.cnf"), (gzip.compress(CLEAN), "f.cnf.gz")):
        with pytest.raises(TooLargeError, match="over 10 bytes"):
            read(data, name)


def test_a_formula_is_known_by_name_or_by_header(tmp_path):
    (tmp_path / "formula.txt").write_bytes(b"c note\n" + CLEAN)
    (tmp_path / "ward.txt").write_bytes(b"SECTION_HORIZON\n14\n")
    names = ["formula.txt", "F.WCNF.xz", "ward.txt", "missing.json", "."]
    assert [is_dimacs(tmp_path / name) for name in names] == [True, True, False, False, False]
    with pytest.raises(InputError, match=r"missing\.cnf: cannot be read"):
        read_dimacs(tmp_path / "missing.cnf")


@pytest.mark.parametrize("n_clauses", [0, 1, 70_000])
def test_pysat_reads_what_is_written(n_clauses, tmp_path):
    clauses = [[10 * (i + 1), -100][: 1 + i % 2] for i in range(n_clauses)]
    flat = np.array([x for clause in clauses for x in (*clause, 0)], np.int32)
    write_cnf(tmp_path / "f.cnf", 10**6, flat)
    assert CNF(from_file=str(tmp_path / "f.cnf")).clauses == clauses
    assert np.array_equal(read_dimacs(tmp_path / "f.cnf").literals, flat)
    write_wcnf(tmp_path / "f.wcnf", np.array(LITERALS, np.int32), flat, np.arange(n_clauses) + 2**40)
    back = WCNF(from_file=str(tmp_path / "f.wcnf"))
    assert (back.hard, back.soft) == ([[1, -12], [3]], clauses)
    assert back.wght == [2**40 + i for i in range(n_clauses)]
