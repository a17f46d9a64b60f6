"""The one way in which hot loops are compiled, and the array types that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[Any]

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use and cache on disk.

    Numba notices changes file by file, so a compiled function calls only those in its own file.
    """
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


def compiled_in_place(function: F) -> F:
    """The same for one that makes no array. It is inlined, and spared counting references."""
    options: dict[str, Any] = {"cache": True, "error_model": "numpy", "_nrt": False}
    return cast(F, numba.njit(forceinline=True, **options)(function))


def compiled_sum(function: F) -> F:
    """The same again, for one that may add in any order, and so several numbers at once."""
    options: dict[str, Any] = {"cache": True, "fastmath": {"reassoc"}, "_nrt": False}
    return cast(F, numba.njit(**options)(function))
