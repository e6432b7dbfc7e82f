import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from serving import Server

import siteanalysis as sa

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def serve():
    """Starts a `Server` for the given routes, until the test ends."""
    with ExitStack() as servers:
        yield lambda routes: servers.enter_context(Server(routes))


@pytest.fixture
def crawl(serve):
    """Serves the given routes and crawls them."""
    return lambda routes, **options: sa.crawl(serve(routes).url, progress=False, **options)


@pytest.fixture(scope="session")
def demo():
    """The demo site, crawled."""
    return sa.crawl(sa.demo_site(), progress=False)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test sets."""
    folder = Path(os.environ.get("SITEANALYSIS_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("set SITEANALYSIS_SHARED to the folder of outside test sets")
    return folder
