"""Files, as far as the plugin's grants reach. Paths are from the project root, or absolute."""

from dataclasses import dataclass

from wit_world.imports import files as _host

from ._wire import Error, call, to_bytes


@dataclass(frozen=True)
class Entry:
    """A file or folder. Its path is relative or absolute, as the one that found it was."""

    path: str
    is_dir: bool


@dataclass(frozen=True)
class Metadata:
    """What is at a path. `size` is in bytes, and 0 for a folder."""

    is_dir: bool
    size: int


def read(path: str) -> bytes:
    """A file's bytes."""
    return call(_host.read, path)


def read_text(path: str) -> str:
    """A UTF-8 file's text, without a byte order mark."""
    try:
        return read(path).decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text; save it as UTF-8", "invalid") from None


def write(path: str, content: str | bytes) -> None:
    """Replaces a file whole, and makes the folders above it."""
    call(_host.write, path, to_bytes(content))


def remove(path: str) -> None:
    """Removes a file or an empty folder."""
    call(_host.remove, path)


def stat(path: str) -> Metadata | None:
    """What is at a path, if anything."""
    found = call(_host.stat, path)
    return Metadata(found.is_dir, found.size) if found else None


def list_dir(path: str) -> list[Entry]:
    """What a folder holds, sorted by path, without links to folders or what may not be read."""
    return [Entry(**vars(entry)) for entry in call(_host.list_dir, path)]


def glob(pattern: str) -> list[Entry]:
    """What matches, sorted by path. `*` stays within one folder and `**` crosses them."""
    return [Entry(**vars(entry)) for entry in call(_host.glob, pattern)]
