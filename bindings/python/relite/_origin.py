"""Where a model's contents can be read again, so that a pickle can carry them.

A loaded model keeps checksums instead of contents, which would double its memory.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import mmap
import os
import tempfile
import weakref
from pathlib import Path
from typing import NamedTuple, Protocol

from relite import _native
from relite._error import Error

_MEMORY_FILE_SYSTEMS = (0x01021994, 0x858458F6)  # The magic numbers of tmpfs and ramfs.
_MEMORY_FOLDER = Path("/dev/shm")


class Part(NamedTuple):
    """A stretch of a file, at a location that is relative to the model's folder."""

    location: str
    offset: int
    size: int
    checksum: int


class Origin(Protocol):
    def read(self) -> Contents: ...


class Contents(Protocol):
    def load(self, options: _native.Handle) -> tuple[_native.Handle, Origin]: ...


def load_bytes(data: bytes, options: _native.Handle) -> _native.Handle:
    return _native.Handle(
        _native.model_load_memory, _native.model_destroy, data, len(data), options
    )


def load_file(
    path: str | os.PathLike[str], options: _native.Handle
) -> tuple[_native.Handle, Files]:
    encoded = _native.encode_path(path)
    _native.options_record_sources(options, True)
    model = _native.Handle(_native.model_load_file, _native.model_destroy, encoded, options)
    # Links stay unresolved, as external weights lie beside the path as it was given.
    absolute = Path(os.fsdecode(encoded)).absolute()
    return model, Files(
        str(absolute.parent), _parts_of(model, absolute.name), _is_in_memory(absolute)
    )


class KeptBytes(NamedTuple):
    """The origin and the contents of a model that was given as bytes."""

    data: bytes

    def read(self) -> KeptBytes:
        return self

    def load(self, options: _native.Handle) -> tuple[_native.Handle, Origin]:
        return load_bytes(self.data, options), self


class Files(NamedTuple):
    """A model's own file, which is the first part, and its external weights."""

    folder: str
    parts: tuple[Part, ...]
    in_memory: bool  # Such files may have been decrypted, so their contents must not reach a disk.

    def read(self) -> Snapshot:
        return Snapshot(self, [self._read(part) for part in self.parts])

    def _read(self, part: Part) -> bytes:
        path = Path(self.folder, part.location)
        try:
            # Opening a pipe could wait for ever.
            if path.is_file():
                with path.open("rb") as file:
                    file.seek(part.offset)
                    data = file.read(part.size)
                if _checksum(data) == part.checksum:
                    return data
                problem = "has changed since the model was loaded"
            else:
                problem = "is gone"
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        raise Error(f"cannot pickle the model: its file {str(path)!r} {problem}", "io_error")


class Snapshot(NamedTuple):
    """The contents of each part of some files."""

    files: Files
    data: list[bytes]

    def load(self, options: _native.Handle) -> tuple[_native.Handle, Origin]:
        files = self.files
        if [_checksum(data) for data in self.data] != [part.checksum for part in files.parts]:
            raise Error("the pickled model is damaged", "invalid_model")
        has_one_file = len(files.parts) == 1
        if files.in_memory and has_one_file:
            return load_bytes(self.data[0], options), files
        # Only a model that comes from a disk lets its original weights leave memory.
        root = _MEMORY_FOLDER if files.in_memory else Path(os.environ.get("TMPDIR") or "/var/tmp")
        try:
            with tempfile.TemporaryDirectory(prefix="relite-", dir=root) as folder:
                self._write(Path(folder))
                model, _ = load_file(Path(folder, files.parts[0].location), options)
        except OSError as error:
            if has_one_file:
                return load_bytes(self.data[0], options), files
            raise Error(
                f"cannot unpack the model's external weights: {error}", "io_error"
            ) from error
        if not _is_in_memory(root):
            with contextlib.suppress(OSError):
                return model, _Spool(self, root)
        return model, files

    def _write(self, folder: Path) -> None:
        for part, data in zip(self.files.parts, self.data):
            path = folder / part.location
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            with path.open("r+b") as file:
                # Even an empty tensor must lie within its file.
                file.truncate(max(path.stat().st_size, part.offset + part.size))
                file.seek(part.offset)
                file.write(data)


class _Spool:
    """A snapshot in a file without a name, so that an unpickled model can be pickled again."""

    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        self._files = snapshot.files
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines(snapshot.data)
            self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)

    def read(self) -> Snapshot:
        bounds = [0, *itertools.accumulate(part.size for part in self._files.parts)]
        # A mapping, because threads and forked processes share the descriptor's position.
        with mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ) as spool:
            return Snapshot(self._files, [spool[a:b] for a, b in zip(bounds, bounds[1:])])


def _parts_of(model: _native.Handle, own_name: str) -> tuple[Part, ...]:
    def part(index: int) -> Part:
        location, checksum = ctypes.c_char_p(), ctypes.c_uint64()
        offset, size = ctypes.c_int64(), ctypes.c_int64()
        _native.model_source(model, index, location, offset, size, checksum)
        name = os.fsdecode(location.value or b"") or own_name
        return Part(name, offset.value, size.value, checksum.value)

    # A function's weights are read for each call of it.
    return tuple(dict.fromkeys(map(part, range(_native.model_source_count(model)))))


def _checksum(data: bytes) -> int:
    checksum = ctypes.c_uint64()
    _native.checksum(data, len(data), checksum)
    return checksum.value


def _is_in_memory(path: Path) -> bool:
    status = (ctypes.c_long * 32)()  # Room for a struct statfs, which starts with the type.
    return ctypes.CDLL(None).statfs(bytes(path), status) == 0 and status[0] in _MEMORY_FILE_SYSTEMS
