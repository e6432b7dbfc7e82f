import subprocess
import sys

import pytest
from serving import page

import siteanalysis as sa
from siteanalysis.command import main


def test_the_demo_with_a_report_and_a_question(tmp_path):
    arguments = ["--demo", "--report", tmp_path / "report.html", "--ask", "How do I rotate an API key?"]
    done = subprocess.run(
        [sys.executable, "-m", "siteanalysis", *arguments], capture_output=True, text=True, check=True
    )
    assert "Health" in done.stdout
    assert "/docs/" in done.stdout.partition("rotate an API key?")[2]
    assert "fetched" in done.stderr
    assert (tmp_path / "report.html").stat().st_size > 10_000


def test_a_scheduled_run_reports_changes_and_fails_on_poor_health(serve, tmp_path, capsys):
    server = serve({"/": page("/a", "/skip"), "/a": page()})
    arguments = [server.url, "--store", str(tmp_path), "--exclude", "skip", "--max-pages", "none"]
    assert main(arguments) == 0
    del server.routes["/a"]
    assert main([*arguments, "--fail-under", "100"]) == 3
    assert "1 deleted" in capsys.readouterr().out
    assert (sa.snapshots(tmp_path).height, "/skip" in server.paths) == (2, False)


def test_text_from_a_site_cannot_drive_the_terminal(serve, capsys):
    server = serve({"/": page(title="Hours\x1b]0;x\x07", body="<p>The shop opens at nine\x1b[2J every morning.</p>")})
    main([server.url, "--ask", "When does the shop open?"])
    printed = capsys.readouterr().out
    assert "opens at nine" in printed
    assert "\x1b" not in printed


def test_errors_are_one_line(capsys):
    assert main(["no such place"]) == 1
    assert capsys.readouterr().err.startswith("siteanalysis: 'no such place' is neither")
    with pytest.raises(SystemExit, match="2"):
        main([])
