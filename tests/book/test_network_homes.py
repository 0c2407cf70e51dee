"""Journals on a hub's network home, in a folder that was set, and where Windows holds them."""

import contextlib
import os
import sqlite3

import pytest

from support.notebook import LOAD

ON_NFS = """
import psutil, types
mounts = psutil.disk_partitions
home = types.SimpleNamespace(mountpoint={home!r}, fstype="nfs4")
psutil.disk_partitions = lambda all=False: [*mounts(all), home]
"""
AS_WINDOWS = """
import pathlib
def refuse(*_, **__): raise PermissionError(13, "The file is being used by another process")
pathlib.Path.unlink = refuse
"""


@pytest.fixture
def open_on_nfs(xai, open_notebook, home):
    """Opens a notebook whose kernel finds the home in the system's list of NFS mounts."""

    def open(name="study.ipynb", **env):
        notebook = open_notebook(name, **env)
        notebook.kernel.run(ON_NFS.format(home=str(home)))
        notebook.run(LOAD, "load")
        return notebook

    return open


def modes(folder):
    def mode(file):
        with contextlib.closing(sqlite3.connect(file)) as database:
            return database.execute("PRAGMA journal_mode").fetchone()[0]

    return [mode(file) for file in folder.rglob("*.sqlite") if "xaiws" in file.parts]


def test_two_kernels_on_a_network_home_share_no_memory_and_lose_nothing(open_on_nfs, xai, home):
    (home / "tmp").mkdir()
    both = [open_on_nfs(TMPDIR=home / "tmp") for _ in "ab"]
    batch = "import xaiws_jupyter as x\nx.ask_each([f'{0}{{n}}' for n in range(40)]);"

    running = [each.send(batch.format(n), str(n)) for n, each in enumerate(both)]

    assert [each.kernel.wait(run).stderr for each, run in zip(both, running, strict=True)] == [
        ""
    ] * 2
    assert modes(home) == ["delete", "delete"]
    assert not [*home.rglob("*-shm"), *home.rglob("*-wal")]
    assert os.name == "nt" or not list(home.glob("tmp/xaiws-*"))
    both[0].run(batch.format(1), "1")
    assert len(xai.requests) == 80


def test_a_journal_from_a_local_disk_leaves_its_log_and_follows_a_rename(
    notebook, open_on_nfs, xai, home
):
    notebook.run("%%grok\nOne", "a")
    assert modes(home) == ["wal", "wal"]
    notebook.kernel.kill()

    hub = open_on_nfs()
    hub.run("%%grok\nOne", "a")
    assert modes(home) == ["delete", "delete"]
    hub.kernel.kill()
    renamed = open_on_nfs("renamed.ipynb")
    renamed.run("%%grok\nOne", "a")

    assert len(xai.requests) == 1
    renamed.run("%grok forget --yes")
    assert list(home.glob("data/xaiws/journals/*")) == []


def test_the_folder_can_be_set(xai, open_notebook, home, tmp_path):
    notebook = open_notebook(XAIWS_JOURNAL_DIR=tmp_path / "$WHO" / "xaiws", WHO="mé")
    notebook.run(LOAD, "load")
    notebook.run("%%grok\nOne", "a")
    notebook.cell("a").outputs = []
    notebook.restart(XAIWS_JOURNAL_DIR=None)

    notebook.run(f"{LOAD}\n%config Grok.journal_dir = {str(tmp_path / 'mé' / 'xaiws')!r}", "load")
    notebook.run(id="a")

    assert len(xai.requests) == 1
    assert (len(modes(tmp_path / "mé")), modes(home)) == (2, [])
    refused = notebook.run("%config Grok.journal_dir = 'here'\n%grok status")
    assert "must be a folder's full path" in refused.stderr


def test_forget_empties_a_journal_that_another_kernel_keeps_open(
    notebook, xai, open_notebook, home
):
    notebook.run("value = 'confi' + 'dential'")
    notebook.run("%%grok\nOne $`value`", "a")
    notebook.save()
    other = open_notebook()
    other.run(id="load")
    other.run("%%grok\nTwo", "b")
    assert "confidential" in xai.requests[-1].user_messages[0]
    if os.name != "nt":
        notebook.run(AS_WINDOWS)

    notebook.run("%grok forget --yes")

    other.run("%%grok\nThree")
    assert "confidential" not in xai.requests[-1].user_messages[0]
    assert not any(
        b"confidential" in f.read_bytes() for f in home.glob("data/xaiws/journals/*[el]")
    )
