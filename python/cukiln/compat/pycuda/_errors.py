"""PyCUDA's exceptions. Its MemoryError and RuntimeError are not Python's."""

from collections.abc import Sequence

__all__ = ["CompileError", "Error", "LaunchError", "LogicError", "MemoryError", "RuntimeError"]


class Error(Exception):
    """The text is "<routine> failed: <the driver's wording>[ - detail]"."""


class LogicError(Error):
    """A bad value, handle or name, or a kernel's illegal address."""


class LaunchError(Error):
    """A kernel failed, timed out or needs too many resources."""


class MemoryError(Error):
    """The device, or pinned host memory, is full."""


class RuntimeError(Error):
    """There is no device, file or code to run."""


class CompileError(Error):
    """Source does not compile. The compiler's own words are in `stderr`."""

    def __init__(
        self,
        msg: str,
        command_line: Sequence[str],
        stdout: str | None = None,
        stderr: str | None = None,
    ) -> None:
        super().__init__(msg, command_line, stdout, stderr)
        self.msg, self.command_line, self.stdout, self.stderr = msg, command_line, stdout, stderr

    def __str__(self) -> str:
        parts = [self.msg]
        if self.command_line:
            parts.append(f"[command: {' '.join(self.command_line)}]")
        if self.stdout:
            parts.append(f"[stdout:\n{self.stdout}]")
        if self.stderr:
            parts.append(f"[stderr:\n{self.stderr}]")
        return "\n".join(parts)


# Tracebacks should show the module that programs import them from.
for _name in __all__:
    globals()[_name].__module__ = f"{__package__}.driver"
