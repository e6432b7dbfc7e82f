"""A generated site of any size on loopback, served by a process of its own."""

import asyncio
import random
import subprocess
import sys
from contextlib import contextmanager

LINKS = 20
_DICE = random.Random(0)
_WORDS = ["".join(_DICE.choices("etaoinshrdlucmfw", k=_DICE.randint(2, 9))) for _ in range(20_000)]


@contextmanager
def generated_site(pages, latency=0.0):
    """The URL of a site where each page has 120 words and 20 links, and answers after `latency` seconds."""
    with subprocess.Popen([sys.executable, __file__, str(pages), str(latency)], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/"
        finally:
            server.kill()


def _path(number):
    return f"/section-{number % 50}/item-{number}.html" if number else "/"


def _page(number, pages):
    dice = random.Random(number)
    # Ten links make a tree that reaches every page; four are the navigation; the rest go anywhere.
    targets = [child for child in range(10 * number + 1, 10 * number + 11) if child < pages]
    targets += [int(dice.random() * pages) for _ in range(LINKS - 4 - len(targets))]
    words = dice.choices(_WORDS, k=120)
    title = " ".join(words[:5])
    nav = "".join(f'<a href="{_path(n)}">{_WORDS[n]}</a>' for n in range(4))
    items = "".join(f'<li><a href="{_path(n)}">{_WORDS[n % 20_000]} {n}</a></li>' for n in targets)
    return (
        f'<!doctype html><html lang="en"><head><title>{title}</title><meta name="description" content="'
        f'{" ".join(words[5:20])}"></head><body><nav>{nav}</nav><main><h1>{title}</h1><p>{" ".join(words[:60])}.</p>'
        f"<p>{' '.join(words[60:])}.</p><ul>{items}</ul></main><footer>A generated site</footer></body></html>"
    ).encode()


async def _serve(pages, latency):
    loop = asyncio.get_running_loop()

    class Connection(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.buffer = transport, b""

        def data_received(self, data):
            self.buffer += data
            if not self.buffer.endswith(b"\r\n\r\n"):
                return
            path, self.buffer = self.buffer.split(b" ", 2)[1].decode(), b""
            digits = path.removesuffix(".html").rpartition("-")[2]
            number = int(digits) if digits.isdecimal() else 0
            is_page = number < pages and path == _path(number)
            body, status = (_page(number, pages), b"200 OK") if is_page else (b"", b"404 Not Found")
            head = b"HTTP/1.1 %s\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % (status, len(body))
            loop.call_later(latency, self.transport.write, head + body) if latency else self.transport.write(
                head + body
            )

    server = await loop.create_server(Connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), float(sys.argv[2])))
