"""Points a Python's editable installs at the workspace, in place of the user's checkout."""

import importlib.machinery
import importlib.util
import os
import sys


def _in_workspace(path: str) -> str:
    checkout = os.environ["UNSLOP_CHECKOUT"]
    real = os.path.realpath(path)
    is_source = (real + os.sep).startswith(checkout + os.sep) and "site-packages" not in real
    return os.environ["UNSLOP_WORKSPACE"] + real[len(checkout) :] if is_source else path


def _redirect_editable_installs() -> None:
    sys.path[:] = [_in_workspace(path) if os.path.isabs(path) else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping: dict[str, str] = getattr(module, "MAPPING", {})
            mapping.update({package: _in_workspace(path) for package, path in mapping.items()})


def _run_shadowed_module() -> None:
    others = [path for path in sys.path if path != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if "UNSLOP_CHECKOUT" in os.environ:
    _redirect_editable_installs()
_run_shadowed_module()
