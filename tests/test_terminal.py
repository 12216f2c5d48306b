"""The command line on a real terminal."""

import os
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")


def typed(*arguments, cwd):
    """Run rbfga on a pseudo-terminal. Returns its status and all that the terminal showed."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "rbfga", *map(str, arguments)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, cwd=cwd, env=os.environ | {"TERM": "xterm"}, **streams) as process:
        os.close(terminal)
        shown = b""
        try:
            while more := os.read(screen, 4096):
                shown += more
        except OSError:  # how Linux reports that the other side has closed
            pass
    os.close(screen)
    return process.returncode, shown.decode(errors="replace")


def test_a_fit_with_workers_shows_its_progress_bar(tmp_path):
    status, shown = typed("fit", "friedman1", "--jobs", 2, "--effort", 0.4, "--no-plots", cwd=tmp_path)
    assert status == 0, shown
    assert "━" in shown
    assert (tmp_path / "model.json").exists()
