"""One module for each exported interface. A component imports only those that it has."""

# The component holds only what was imported while it was built, and tracebacks need these.
import ast  # noqa: F401
import importlib
import random
import sys
import traceback
import unicodedata  # noqa: F401
from collections.abc import Callable
from typing import Any, TypeVar

from componentize_py_types import Err
from wit_world.imports.types import Problem

from .._wire import Error

T = TypeVar("T")


def function(name: str) -> Callable[..., Any]:
    """The author's function. This runs during the build, so a missing one fails that."""
    found: Callable[..., Any] | None = getattr(importlib.import_module("plugin"), name, None)
    if not callable(found):
        raise ImportError(f"plugin.py must define the function `{name}`; see its plugin.toml")
    return found


def refuse(name: str) -> None:
    """`plugin build` did not find this optional function, so it would never be called."""
    if getattr(getattr(importlib.import_module("plugin"), name, None), "__code__", None):
        raise ImportError(f"plugin.py must define `{name}` itself, with `def {name}(`")


def problem(error: BaseException) -> Problem:
    if isinstance(error, Error):
        return Problem(error.code, error.message)
    traceback.print_exception(error)
    return Problem("failed", f"{type(error).__name__}: {error}")


def answer(work: Callable[[], T]) -> T:
    """Runs the author's function, and puts what it raises in the host's terms."""
    # Every call starts from the same snapshot, which holds the generator's state.
    random.seed()
    try:
        return work()
    except (Exception, SystemExit) as error:
        raise Err(problem(error)) from None
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


# Otherwise what was printed just before a limit ended the call would be lost.
sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
