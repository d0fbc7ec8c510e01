"""The commands by name, and what becomes of their errors."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from paretune._core import __version__
from paretune.cli import asking, editing, reading, watching
from paretune.cli.compare import compare
from paretune.cli.demo import demo
from paretune.cli.output import note
from paretune.cli.run import run
from paretune.connection_strings import hide_passwords
from paretune.errors import ParetuneError

FAILED, MISUSED, NOTHING_LEFT, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141
COMMANDS: tuple[Callable[..., None], ...] = (
    demo,
    run,
    asking.ask,
    asking.tell,
    watching.status,
    watching.dashboard,
    reading.front,
    reading.best,
    reading.report,
    reading.export,
    compare,
    editing.discard,
    editing.retry,
    editing.note,
    editing.annotate,
    editing.add_setting,
    editing.add_objective,
    editing.copy,
    editing.rename,
    editing.delete,
    editing.remove_files,
)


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
    for position, command in enumerate(COMMANDS):
        app.command(sort_key=position)(command)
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
    except asking.NothingLeftError as error:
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
