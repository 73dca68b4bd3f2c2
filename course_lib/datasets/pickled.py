"""Read the dictionaries that research code pickles, without running anything in them."""

import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from course_lib.errors import CourseError

#: All that NumPy's pickles call to rebuild an array
_ARRAY_PARTS = {"numpy.ndarray", "numpy.dtype", "numpy._core.numeric._frombuffer"}
_ARRAY_PARTS |= {"numpy._core.multiarray._reconstruct", "numpy._core.multiarray.scalar"}
_DAMAGE = (OSError, zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, EOFError)
_WRONG_CONTENTS = (KeyError, ValueError, TypeError, AttributeError)


class _DataOnly(pickle.Unpickler):
    """Builds plain containers and NumPy arrays, and refuses every other object."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # how older NumPy's pickles spell bytes
            return lambda text, _: text.encode("latin-1")
        current = module.replace(".core", "._core")  # as NumPy 2 calls it
        if f"{current}.{name}" in _ARRAY_PARTS:
            return super().find_class(current, name)
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")


def read_dictionary(path: Path) -> dict[Any, Any]:
    """The dictionary in a pickle, which Python 2 may have written."""
    try:
        with path.open("rb") as file:
            return dict(_DataOnly(file, encoding="latin-1").load())
    except (*_DAMAGE, *_WRONG_CONTENTS) as error:
        raise CourseError(f"Cannot read {path}: {error}") from error


def read_npz_dictionary(path: Path, key: str) -> dict[str, Any]:
    """The dictionary that `np.savez(path, key=dictionary)` saved."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
            np.lib.format.read_magic(file)
            np.lib.format.read_array_header_1_0(file)
            return dict(_DataOnly(file).load().item())
    except (*_DAMAGE, *_WRONG_CONTENTS) as error:
        raise CourseError(f"Cannot read {key} from {path}: {error}") from error
