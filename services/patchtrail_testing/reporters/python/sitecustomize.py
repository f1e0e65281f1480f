"""Loaded by every Python that a test command starts. It hooks each tool below if that is ever imported."""

import contextlib
import importlib
import importlib.util
import os
import sys
from typing import Any

from patchtrail_report import HERE, is_outermost, taking_over


def hook_pytest(config: Any) -> None:
    prepare = config._prepareconfig

    def prepare_with_plugin(args: Any = None, *rest: Any, **options: Any) -> Any:
        if not is_outermost():
            return prepare(args, *rest, **options)
        given = sys.argv[1:] if args is None else args if isinstance(args, (list, tuple)) else [str(args)]
        with contextlib.ExitStack() as stack:
            stack.enter_context(taking_over())
            prepared = prepare(["-p", "patchtrail_pytest", *given], *rest, **options)
            prepared.add_cleanup(stack.pop_all().close)
        return prepared

    config._prepareconfig = prepare_with_plugin


def hook_unittest(_: Any) -> None:
    importlib.import_module("patchtrail_unittest")


def hook_subprocess(subprocess: Any) -> None:
    """Tools such as tox and nox give their commands an environment of their own making."""
    start = subprocess.Popen.__init__

    def start_with_hooks(process: Any, *args: Any, **options: Any) -> None:
        given = options.get("env")
        if is_outermost() and given is not None and HERE not in given.get("PYTHONPATH", ""):
            options["env"] = {**given, "PYTHONPATH": os.pathsep.join(filter(None, [HERE, given.get("PYTHONPATH")]))}
        start(process, *args, **options)

    subprocess.Popen.__init__ = start_with_hooks


def in_tox_module(name: str) -> Any:
    return lambda module: getattr(importlib.import_module("patchtrail_tox"), name)(module)


HOOKS = {
    "_pytest.config": hook_pytest,
    "unittest": hook_unittest,
    "subprocess": hook_subprocess,
    "tox.tox_env.runner": in_tox_module("hook_tox"),
    "tox.provision": in_tox_module("hook_tox_provisioning"),
    "nox": in_tox_module("hook_nox"),
}


class AfterImport:
    """An import finder that runs a module's hook once the module has loaded."""

    def find_spec(self, name: str, *_: Any) -> Any:
        hook = HOOKS.pop(name, None)
        spec: Any = hook and importlib.util.find_spec(name)
        if hook and spec and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_hook(module: Any) -> None:
                execute(module)
                if module.__name__ == name and is_outermost():
                    hook(module)

            spec.loader.exec_module = execute_and_hook
        if hook:
            HOOKS[name] = hook
        return spec

    def invalidate_caches(self) -> None:
        pass


def run_shadowed_module() -> None:
    """The environment may have a `sitecustomize` of its own."""
    sys.path[:] = [path for path in sys.path if path != HERE]
    ours = sys.modules.pop("sitecustomize")
    with contextlib.suppress(ImportError):
        importlib.import_module("sitecustomize")
    sys.modules["sitecustomize"] = ours
    sys.path.append(HERE)


run_shadowed_module()
if is_outermost():
    for loaded in HOOKS.keys() & sys.modules.keys():
        HOOKS.pop(loaded)(sys.modules[loaded])
    sys.meta_path.insert(0, AfterImport())
