"""A Python context: runs statements one after another in one namespace, as a notebook does.

Each line of descriptor 3 is a statement: {"code", "env"}. What it shows goes to descriptor 4, as
lines of {"main", "data"}, where data maps media types to text, or of {"error"}. A byte then ends
the statement: 1 if it raised, and otherwise 0.
"""
import ast
import binascii
import builtins
import importlib
import importlib.machinery
import io
import json
import linecache
import os
import signal
import site
import sys
import types
from typing import Any

BACKEND = "refbox_plots"
FORMS = {"text/html": "_repr_html_", "text/markdown": "_repr_markdown_",
         "text/latex": "_repr_latex_", "image/svg+xml": "_repr_svg_", "image/png": "_repr_png_",
         "image/jpeg": "_repr_jpeg_", "application/json": "_repr_json_"}

shown: list[dict[str, Any]] = []
running = False


def encoded(kind: str, value: Any) -> str:
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    return json.dumps(value) if kind == "application/json" else str(value)


def is_figure(value: Any) -> bool:
    module = sys.modules.get("matplotlib.figure")
    return module is not None and isinstance(value, module.Figure)


def forms_of(value: Any) -> dict[str, str]:
    """A form that an object fails to give is left out."""
    data = {"text/plain": repr(value)}
    if is_figure(value):
        image = io.BytesIO()
        value.savefig(image, format="png", bbox_inches="tight")
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(value)
        return {**data, "image/png": encoded("image/png", image.getvalue())}
    for kind, method in FORMS.items():
        try:
            form = getattr(type(value), method)(value)
            if form is not None:
                data[kind] = encoded(kind, form[0] if isinstance(form, tuple) else form)
        except Exception:
            continue
    return data


def display(*values: Any) -> None:
    """Adds values to the statement's results."""
    shown.extend({"main": False, "data": forms_of(value)} for value in values)


def show_figures(*_: Any, **__: Any) -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    for number in pyplot.get_fignums() if pyplot else []:
        figure = sys.modules["matplotlib.pyplot"].figure(number)
        try:
            display(figure)
        finally:  # one that cannot be drawn must not fail every later statement too
            sys.modules["matplotlib.pyplot"].close(figure)


class Plots:
    """Makes matplotlib's backend when that is imported: Agg, with a show() that adds results."""

    def find_spec(self, name: str, *_: Any) -> Any:
        # Not by MPLBACKEND, which would pass to programs that have no such backend.
        if name == "matplotlib.pyplot" and "MPLBACKEND" not in os.environ:
            sys.modules["matplotlib"].rcParams["backend"] = "module://" + BACKEND
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name == BACKEND else None

    def create_module(self, _: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        agg = importlib.import_module("matplotlib.backends.backend_agg")
        module.FigureCanvas, module.show = agg.FigureCanvasAgg, show_figures


def add_user_packages() -> None:
    """Before each statement, so that what pip has just installed can be imported."""
    folder = site.getusersitepackages()
    if folder not in sys.path and os.path.isdir(folder):
        known = list(sys.path)
        site.addsitedir(folder)
        standard = [path for path in known if not path.endswith("-packages")]
        added = [path for path in sys.path if path not in known]
        sys.path[:] = dict.fromkeys(standard + added + known)


def evaluate(source: str, name: str, namespace: dict[str, Any]) -> None:
    def run(tree: Any, mode: str) -> Any:
        code = compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        value = eval(code, namespace)
        if not code.co_flags & 0x80:  # CO_COROUTINE
            return value
        asyncio = importlib.import_module("asyncio")
        return asyncio.get_event_loop_policy().get_event_loop().run_until_complete(value)

    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    tree: Any = compile(source, name, "exec", ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    run(tree, "exec")
    value = run(ast.Expression(last.value), "eval") if last else None
    if value is not None and not source.rstrip().endswith(";"):
        namespace["_"] = value
        shown.append({"main": True, "data": forms_of(value)})
    show_figures()


def describe(error: BaseException) -> dict[str, str]:
    import traceback
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    return {"name": type(error).__name__, "value": str(report),
            "traceback": "".join(report.format())}


def interrupt(*_: Any) -> None:
    if running:
        raise KeyboardInterrupt


def attempt(statement: dict[str, Any], name: str, namespace: dict[str, Any]) -> bool:
    global running
    before = {key: os.environ.get(key) for key in statement["env"]}
    os.environ.update(statement["env"])
    try:
        try:
            running = True
            add_user_packages()
            evaluate(statement["code"], name, namespace)
        finally:
            running = False
        return True
    except BaseException as error:
        shown.append({"error": describe(error)})
        return False
    finally:
        for key, value in before.items():
            os.environ.pop(key, None)
            if value is not None:
                os.environ[key] = value


def serve() -> None:
    # Moved out of the way, and closed in any program that a statement starts.
    statements, results = open(os.dup(3), "rb"), open(os.dup(4), "wb")
    os.closerange(3, 5)
    module = types.ModuleType("__main__")
    module.__dict__["__builtins__"] = builtins
    sys.modules["__refbox__"], sys.modules["__main__"] = sys.modules["__main__"], module
    sys.argv, sys.path[0] = [""], ""
    setattr(builtins, "display", display)
    os.environ.setdefault("MPLCONFIGDIR", "/tmp/matplotlib")
    sys.meta_path.insert(0, Plots())
    signal.signal(signal.SIGINT, interrupt)

    own = os.getpid()
    for number, line in enumerate(statements, 1):
        worked = attempt(json.loads(line), f"<statement {number}>", module.__dict__)
        if os.getpid() != own:  # a fork that has run off the end of its statement
            os._exit(0 if worked else 1)
        text = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in shown)
        shown.clear()
        results.write(text.encode(errors="replace") + (b"\0" if worked else b"\1"))
        results.flush()


serve()
