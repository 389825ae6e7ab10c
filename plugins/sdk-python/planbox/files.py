"""Files, as far as the plugin's grants reach. Paths are from the project root, or absolute."""

from dataclasses import dataclass

from wit_world.imports import files as _host

from ._wire import Error, Json, call, encode, to_bytes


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


@dataclass(frozen=True)
class Line:
    """A line that matches. `number` counts from 1, and `text` has no line ending."""

    path: str
    number: int
    text: str


@dataclass(frozen=True)
class Matches:
    """What a search found, and by path why a file was not searched."""

    lines: list[Line]
    skipped: dict[str, Error]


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


def find(*globs: str, **options: Json) -> list[str]:
    """The sorted files that match, without what `.gitignore` files name.

    The options are `path`, `exclude`, `gitignore` and `max_bytes`.
    """
    return call(_host.find, list(globs), encode(options))


def search(pattern: str, **options: Json) -> Matches:
    """The lines of text files that match a regular expression.

    The options are those of `find`, `glob`, `ignore_case`, `fixed`, `max_matches` and
    `max_line_bytes`.
    """
    found = call(_host.search, pattern, encode(options))
    skipped = {it.path: Error(it.problem.message, it.problem.code) for it in found.skipped}
    return Matches([Line(**vars(line)) for line in found.lines], skipped)
