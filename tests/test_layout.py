"""Imports run one way, as docs/architecture.md says."""

import ast
import pkgutil
from pathlib import Path

import siteanalysis as sa

ROOT = Path(sa.__file__).parent
LAYERS = """version urls records endpoints progress background workers demo parsing frames store crawling graph auditing
    retrieval answers views site crawler history many depth_search launcher command __main__
    __init__""".split()  # noqa: SIM905


def run_time_imports(node):
    is_typing = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    if is_typing or getattr(node, "name", None) == "_repr_html_":
        return
    if isinstance(node, ast.ImportFrom) and node.module.startswith("siteanalysis"):
        yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from run_time_imports(child)


def test_no_part_imports_a_later_one():
    upward = [
        (str(path.relative_to(ROOT)), imported)
        for path in ROOT.rglob("*.py")
        for imported in run_time_imports(ast.parse(path.read_text("utf-8")))
        if LAYERS.index(imported) > LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))
    ]
    assert upward == []


def test_every_public_name_loads_and_no_module_hides_one():
    assert all(getattr(sa, name) for name in sa.__all__)
    assert not {module.name for module in pkgutil.iter_modules([str(ROOT)])} & set(sa.__all__)
