"""The commands by name, and what becomes of their errors."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from paretune.cli.errors import NothingLeftError
from paretune.cli.output import note
from paretune.connection_strings import hide_passwords
from paretune.errors import ParetuneError
from paretune.kernels.version import __version__

FAILED, MISUSED, NOTHING_LEFT, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141
# Each command's module, in the order of the help.
COMMANDS = {
    "demo": "demo",
    "run": "run",
    "ask": "asking",
    "tell": "asking",
    "status": "watching",
    "dashboard": "watching",
    "front": "reading",
    "best": "reading",
    "report": "reading",
    "export": "reading",
    "compare": "compare",
    "discard": "editing",
    "retry": "editing",
    "note": "editing",
    "annotate": "editing",
    "add-setting": "editing",
    "add-objective": "editing",
    "copy": "editing",
    "rename": "editing",
    "delete": "editing",
    "remove-files": "editing",
}


def load_command(name: str) -> Callable[..., None]:
    """Import the function behind a command."""
    module = import_module(f"paretune.cli.{COMMANDS[name]}")
    command: Callable[..., None] = getattr(module, name.replace("-", "_"))
    return command


def _app(arguments: Sequence[str]) -> App:
    # Naming a formatter loads all of the help's code.
    is_plain = not sys.stdout.isatty() and not {"--help", "-h"}.isdisjoint(arguments)
    app = App(
        name="paretune",
        version=__version__,
        help_format="plaintext",
        help_formatter="plain" if is_plain else None,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    # A command pays for its own imports alone; the help and a misspelt name need them all.
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    for position, name in enumerate(names):
        app.command(sort_key=position)(load_command(name))
    return app


def dispatch(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Bad input gets one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(hide_passwords(f"warning: {message}"))
            _app(arguments)(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        note("paretune: interrupted")
        return INTERRUPTED
    except NothingLeftError as error:
        note(str(error))
        return NOTHING_LEFT
    except CycloptsError as error:
        return _refuse(f"{error} See --help.", MISUSED)
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error), FAILED)
    except (ParetuneError, ValueError, TypeError, ImportError) as error:
        return _refuse(str(error), FAILED)
    return 0


def _refuse(message: str, status: int) -> int:
    note(f"paretune: error: {' '.join(hide_passwords(message).split())}")
    return status
