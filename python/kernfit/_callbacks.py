"""Python functions as C callbacks."""

from __future__ import annotations

import operator
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import Any


class Callbacks:
    """Carries an exception from a Python callback past the C code that called it."""

    def __init__(self) -> None:
        self._raised: BaseException | None = None

    def wrap(self, prototype: Any, function: Callable[..., Any] | None) -> Any:
        """Drops the `user` pointer. Once any has raised, all return 1, which stops the work."""
        if function is None:
            return prototype()

        def guarded(*args: Any) -> int:
            if self._raised is None:
                try:
                    return operator.index(function(*args[:-1]) or 0)
                except BaseException as error:
                    self._raised = error
            return 1

        return prototype(guarded)

    def notify(self, prototype: Any, function: Callable[..., object] | None) -> Any:
        """The same for a callback whose result means nothing."""

        def ignoring_result(*args: Any) -> None:
            assert function is not None
            function(*args)

        return self.wrap(prototype, function and ignoring_result)

    @contextmanager
    def during_long_call(self) -> Iterator[None]:
        """Also carries Ctrl-C, which would strike as a callback starts, where ctypes drops it."""

        def interrupt(*_: object) -> None:
            if self._raised is not None:
                raise KeyboardInterrupt  # the second, for a callback that is stuck
            self._raised = KeyboardInterrupt()

        before = signal.getsignal(signal.SIGINT)
        ours = before is signal.default_int_handler and current_thread() is main_thread()
        if ours:
            signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, before)
            self.reraise()

    def reraise(self) -> None:
        if self._raised is not None:
            raise self._raised from self._raised.__cause__  # hides the library's "cancelled"
