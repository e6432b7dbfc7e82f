"""The notebooks, run in a real kernel as a reader would run them, solutions included."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from serving import page

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# Something that each notebook shows when it has worked, besides passing its own assertions.
SHOWN = {
    "01-tour": "/docs/api/keys/#rotate-an-api-key",
    "02-crawling": "Air Sensor A1",
    "03-pagerank": "Link graph: 5 nodes, 9 edges",
    "04-audit": "lonely_guide",
    "05-search-and-answers": "16 of 16 products are right, in 16 rows.",
    "06-change": "$95.00",
    "07-topics": "add the link",
}

# What a cell that ends in one of these calls must show.
DISPLAYS = {
    "plot": lambda data: "<iframe" in data.get("text/html", ""),
    "chart": lambda data: any("vegalite" in kind for kind in data),
    "explore": lambda data: "application/vnd.jupyter.widget-view+json" in data,
}

# Refuses to look up any other host, so that a notebook which needs the network fails even where there is one.
OFFLINE = """
import sys

def refuse(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost"):
        print("looked up", arguments[0], file=sys.stderr)
        raise OSError("no network")

sys.addaudithook(refuse)
"""


def read(path):
    return nbformat.read(path, as_version=4)


def code(path, parameters=None):
    """The source of each code cell and folded solution, in order."""
    sources = []
    for cell in read(path).cells:
        if cell.cell_type == "markdown":
            sources += re.findall(r"```python\n(.*?)\n```", cell.source, re.DOTALL)
        else:
            sources.append(parameters if parameters and "parameters" in cell.metadata.get("tags", []) else cell.source)
    return sources


@pytest.fixture(scope="module")
def model_on_disk(demo):
    demo.ask("How do I rotate an API key?")


@pytest.fixture
def run(tmp_path, model_on_disk):
    """Runs cells in a new kernel with no key, checks what each shows, and returns all their text."""

    def run(sources):
        notebook = nbformat.v4.new_notebook(cells=[new_code_cell(source) for source in [OFFLINE, *sources]])
        keyless = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
        NotebookClient(notebook, kernel_name="python3").execute(cwd=tmp_path, env=keyless)
        for cell in notebook.cells:
            assert not [output.text for output in cell.outputs if output.get("name") == "stderr"], cell.source
            if call := re.match(r"\w+\.(plot|chart|explore)\(", cell.source.splitlines()[-1]):
                assert DISPLAYS[call[1]](cell.outputs[-1].data), cell.source
        assert not list(tmp_path.iterdir())
        outputs = [output for cell in notebook.cells for output in cell.outputs]
        return "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)

    return run


@each_notebook
def test_a_notebook_is_stored_small_and_has_a_question_a_picture_and_an_exercise(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert path.stat().st_size < 20_000
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert re.match(rf"# {int(path.name[:2])}\. .+\?\n", notebook.cells[0].source)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert re.search(r"## Exercise.+<summary>Solution</summary>.+```python", prose, re.DOTALL)
    assert all((FOLDER / name).is_file() for name in re.findall(r"\]\(([\w-]+\.ipynb)\)", prose))
    sources = "\n".join(code(path))
    assert ".plot(" in sources
    assert not re.search(r"\._[a-z]|(from|import) siteanalysis\.", sources), "only the public API"


@each_notebook
def test_a_notebook_runs_through_and_then_again_with_every_cell_twice(path, run):
    sources = code(path)
    shown = run([*sources, *(source for source in sources for _ in range(2))])
    assert SHOWN[path.stem] in shown


def test_the_tour_works_on_another_site_with_one_cell_changed(serve, run):
    hours = "<h1>Opening hours</h1><p>The bakery opens at seven in the morning, and closes at noon on Sundays.</p>"
    bakery = serve({"/": page("/hours", "/gone", title="Bakery"), "/hours": page("/", body=hours)})
    parameters = f"url = {bakery.url!r}\nquestion = 'When does the bakery open?'\nmax_pages = 500"
    shown = run(code(NOTEBOOKS[0], parameters))
    assert "opens at seven" in shown
    assert "Loamwire" not in shown
