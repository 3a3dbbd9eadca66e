import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grimp
import numba
import pytest

import wordknit
from processes import UNPRIVILEGED, run_python
from wordknit.kernels import cache as kernel_cache
from wordknit.kernels import jit
from wordknit.kernels.cache import imported_sources
from wordknit.kernels.jit import kernel

PACKAGE = Path(wordknit.__file__).parent

HELPER = """
from wordknit.kernels.jit import inlined
@inlined
def price():
    return {}
"""
KERNEL = """
from wordknit.kernels.jit import kernel
from wordknit.helper import price
@kernel
def total(items):
    return items * price()
"""
IMPORT = "from wordknit.caller import total\n"
CALL = "print(total(10), 'loaded' if total.stats.cache_hits else 'compiled')\n"

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs its folders and limits")


@pytest.fixture
def install(tmp_path):
    """A copy of the package with one more kernel, beside an empty home."""
    (tmp_path / "home").mkdir()
    copy = shutil.copytree(PACKAGE, tmp_path / "site/wordknit")
    (copy / "helper.py").write_text(HELPER.format(2))
    (copy / "caller.py").write_text(KERNEL)
    return copy


def run(install, script):
    home, unset = install.parents[1] / "home", {"XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    return run_python("-c", script, PYTHONPATH=str(install.parent), HOME=str(home), **unset).strip()


def make_read_only(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(path.stat().st_mode & ~0o222)


@only_linux
def test_a_new_helper_gives_the_new_result_even_if_it_came_while_the_old_was_running(install):
    upgrade = f"open({str(install / 'helper.py')!r}, 'w').write({HELPER.format(30)!r})\n"
    assert run(install, IMPORT + CALL) == "20 compiled"
    assert run(install, IMPORT + upgrade + CALL) == "20 compiled"
    assert run(install, IMPORT + CALL) == "300 compiled"


@only_linux
def test_a_read_only_install_runs_with_a_home_to_write_to_and_without(install, tmp_path):
    script = UNPRIVILEGED + IMPORT + CALL
    make_read_only(tmp_path)
    assert run(install, script) == "20 compiled"
    assert not list(tmp_path.rglob("*.kernel"))
    (tmp_path / "home").chmod(0o700)
    assert run(install, script) == "20 compiled"
    assert list((tmp_path / "home/.cache/wordknit/kernels").iterdir())
    make_read_only(tmp_path)  # as in an image that was run once when it was built
    assert run(install, script) == "20 loaded"


def double(number):
    return 2 * number


def is_loaded(number=21):
    """Run `double` as a new process would. Tell whether it came from the disk."""
    compiled = kernel(double)
    assert compiled(number) == 2 * number
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel_cache._say_not_kept.cache_clear()
    return tmp_path / "wordknit"


def test_each_signature_width_and_closure_has_its_own_file(folder, monkeypatch):
    def times(factor):
        return kernel(lambda number: factor * number)

    assert [is_loaded(number) for number in (1, 0.25, 2, 0.75)] == [False, False, True, True]
    assert [times(factor)(5) for factor in (2, 3)] == [10, 15]
    monkeypatch.setattr(jit, "vector_lanes", lambda: 2)
    assert not is_loaded()
    assert len(list(folder.iterdir())) == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: b"",
        lambda saved: saved[: len(saved) // 2],
        lambda saved: saved[:500] + bytes(500) + saved[1000:],
    ],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    is_loaded()
    [path] = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


def test_a_write_that_runs_out_of_room_is_told_once_and_leaves_nothing(folder, monkeypatch):
    resource, notes = pytest.importorskip("resource"), []
    monkeypatch.setattr(kernel_cache, "note", notes.append)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        assert [is_loaded(), is_loaded()] == [False, False]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(folder.iterdir())
    [told] = notes
    assert "File too large" in told


def test_writers_at_once_never_show_a_reader_a_part_of_a_file(tmp_path):
    path, versions = tmp_path / "one.kernel", [bytes([byte]) * 100_000 for byte in range(8)]

    def write_and_read(contents):
        kernel_cache._write(path, contents)
        return path.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, versions * 10)) <= set(versions)
    assert list(tmp_path.iterdir()) == [path]


def test_only_the_most_recently_used_are_kept(folder, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_MOST_FILES", 2)
    is_loaded(1)
    [used] = folder.iterdir()
    for age, path in enumerate([folder / "unused.kernel", used, folder / "notes.txt"], 1):
        path.touch()
        os.utime(path, (time.time() - 100 * age,) * 2)
    assert [is_loaded(1), is_loaded(0.5), is_loaded(1), is_loaded(0.5)] == [True, False, True, True]
    assert sorted(path.suffix for path in folder.iterdir()) == [".kernel", ".kernel", ".txt"]


def test_other_libraries_kernels_stay_where_numba_puts_them(folder, tmp_path):
    assert numba.njit(cache=True)(double)(2) == 4
    assert list(tmp_path.rglob("*.nbi"))
    assert not folder.exists()


def test_a_kernel_s_sources_are_what_a_parser_finds_it_to_import():
    graph = grimp.build_graph("wordknit", cache_dir=None)

    def file_of(module):
        path = PACKAGE.parent.joinpath(*module.split("."))
        return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")

    modules = graph.find_modules_that_directly_import("wordknit.kernels.jit")
    assert {"wordknit.words.kernels.skipgram", "wordknit.entities.losses"} < modules
    for module in modules:
        expected = map(file_of, [module, *graph.find_upstream_modules(module)])
        assert imported_sources(file_of(module)).keys() == set(expected)


@pytest.mark.parametrize(
    "statement",
    [
        "from wordknit.kernels.simd import LANES",
        "from wordknit.kernels import (\n    tables,\n    simd as vectors,\n)",
        "from wordknit.kernels import tables, \\\n    simd",
        "from wordknit import kernels",
        "import wordknit.kernels.simd",
        "def late():\n    from .simd import LANES",
    ],
)
def test_every_form_of_import_is_followed(write, statement):
    assert PACKAGE / "kernels/simd.py" in imported_sources(write("module.py", statement))
