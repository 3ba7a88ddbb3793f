"""numba's compiler, with a disk cache that notices edits to the kernels that a kernel calls."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_dir

F = TypeVar("F", bound=Callable[..., Any])
_config: Any = numba.config


@cache
def _stamp(module: str) -> str:
    """A hash of a module and of the modules of its own folder that it imports from."""
    source = sys.modules[module]
    folder = module.rpartition(".")[0]
    homes = {getattr(value, "__module__", None) or "" for value in vars(source).values()}
    callees = sorted(home for home in homes if home != module and home.rpartition(".")[0] == folder)
    text = Path(source.__file__ or "").read_bytes() + "".join(map(_stamp, callees)).encode()
    return hashlib.sha256(text).hexdigest()[:16]


def kernel(*, allocates: bool = True, inline: bool = False, internal: bool = False) -> Callable[[F], F]:
    """Compile a function on first use; it runs without the GIL.

    A kernel that creates no array can say `allocates=False`, which spares it the reference counting
    that otherwise dominates small functions. One that only other kernels call can say `internal=True`,
    which shortens its compilation.
    """

    def compile_later(function: F) -> F:
        options: dict[str, Any] = {"_nrt": allocates, "forceinline": inline}
        options |= {"no_cpython_wrapper": internal, "no_cfunc_wrapper": True}
        compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # numba keys its cache on the kernel's own file alone, so the callees go into the folder's name.
        chosen = _config.CACHE_DIR
        root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("nrp")
        _config.CACHE_DIR = str(Path(root, _stamp(function.__module__)))
        with suppress(RuntimeError):  # nowhere to write: compile in every process
            compiled.enable_caching()
        _config.CACHE_DIR = chosen
        return cast(F, compiled)

    return compile_later
