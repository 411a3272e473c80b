"""An interpreter that has already started when its code arrives.

Descriptor 3 is the source text, complete once descriptor 4 reaches its end. The code then runs
much as it would under `python3 -c`.
"""
import gc
import os
import sys


def report(error: Exception, source: bytes) -> None:
    import linecache
    import traceback
    lines = source.decode(errors="replace").splitlines(True)
    linecache.cache["<code>"] = (len(source), None, lines, "<code>")
    frames = error.__traceback__
    traceback.print_exception(type(error), error, frames.tb_next if frames else None)


def add_user_packages() -> None:
    """Held back by -s until now: the workspace's .pth files must not run between execs."""
    import site
    if not os.path.isdir(site.getuserbase()):
        return
    known = list(sys.path)
    site.addsitedir(site.getusersitepackages())
    standard = [path for path in known if not path.endswith("-packages")]
    sys.path[:] = dict.fromkeys(standard + [path for path in sys.path if path not in known] + known)


def use_the_wait() -> None:
    """The first compile() builds Python's syntax classes, and an exit searches all for garbage."""
    compile("", "<code>", "exec")
    gc.freeze()


def run() -> None:
    use_the_wait()
    module = type(sys)("__main__")
    module.__dict__["__builtins__"] = sys.modules["builtins"]
    sys.modules["__refbox__"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    sys.argv = ["-c"]
    sys.path[0] = ""

    os.read(4, 1)
    source = os.pread(3, os.fstat(3).st_size, 0)
    os.closerange(3, 5)
    add_user_packages()
    try:
        exec(compile(source, "<code>", "exec"), module.__dict__)
    except Exception as error:
        report(error, source)
        sys.exit(1)


run()
