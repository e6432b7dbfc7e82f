import multiprocessing
import os
import signal
import socket
import threading
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import Client, LocalCluster
from serving import page

import siteanalysis as sa


def chain(name):
    return {f"/{n or ''}": page(f"/{min(n + 1, 9)}", title=name) for n in range(10)}


def test_a_failed_site_does_not_lose_the_others(serve, tmp_path):
    first, second = serve(chain("first")), serve(chain("second"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        sources = [first.url, f"127.0.0.1:{unused.getsockname()[1]}", second.url, f"{first.url}5"]
        with pytest.warns(UserWarning, match="could not be reached"):
            sites = sa.crawl_many(sources, store=tmp_path, progress=False)
    assert [site.pages.height for site in sites] == [10, 0, 10, 5]
    assert [site.stats.stop_reason for site in sites] == ["complete", "failed", "complete", "complete"]
    assert sites[1].audit().columns == sites[0].audit().columns
    assert len(list(tmp_path.glob("*/snapshot-0001"))) == 3


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_pool_that_forks_after_polars_has_run(serve, demo):
    assert demo.links.sort("target").height
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        [site] = sa.crawl_many([serve(chain("forked")).url], executor=pool, progress=False)
    assert set(site.pages["title"]) == {"forked"}


def test_a_dask_worker_killed_part_way(serve, tmp_path):
    servers = [serve(chain(name)) for name in "abc"]
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        [victim], once, halfway = client.run(os.getpid).values(), threading.Lock(), servers[0].routes["/5"]

        def kill(request):
            if once.acquire(blocking=False):
                os.kill(victim, signal.SIGKILL)
            return halfway

        servers[0].routes["/5"] = kill
        sites = sa.crawl_many(
            [each.url for each in servers], store=tmp_path, executor=client.get_executor(), progress=False
        )
    assert [(site.pages.height, site.pages["title"][0]) for site in sites] == [(10, "a"), (10, "b"), (10, "c")]
    assert (servers[0].paths.count("/4"), servers[0].paths.count("/5")) == (1, 2)
