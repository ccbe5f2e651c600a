"""Acts when the user imports a module, so that trihip need not import it."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[], None]) -> None:
    """Calls `action` now if the module has been imported, and else as soon as it has."""
    if sys.modules.get(name) is None:
        sys.meta_path.insert(0, _Watcher(name, action))
    else:
        action()


class _Watcher:
    """Finds what the other finders would. It stays until the module has run, since libraries also
    look for a module just to learn whether it is installed."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action, self.is_idle = name, action, False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self.name or self.is_idle:
            return None
        # Python holds its import lock here, so no other thread sees the flag.
        self.is_idle = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_idle = False
        if spec is not None and spec.loader is not None:
            spec.loader = _WatchedLoader(spec.loader, self)
        return spec

    def finish(self) -> None:
        # Another thread may be going through the list, so it is not changed in place.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        self.action()


class _WatchedLoader(Loader):
    def __init__(self, loader: Loader, watcher: _Watcher) -> None:
        self._loader, self._watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        # The module sees only its own loader.
        module.__loader__ = self._loader
        if module.__spec__ is not None:
            module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._watcher.finish()
