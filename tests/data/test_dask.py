"""`ask_each` over a Dask frame, on a local cluster whose workers start with no setting of ours."""

import collections
import os
import threading
from pathlib import Path

import cloudpickle
import dask.dataframe
import pandas
import psutil
import pytest
from dask.distributed import Client

from xaiws_jupyter import InputError, RowsFailed, ask_each, recording
from xaiws_jupyter.testing import Reply

from support.lab_server import NOWHERE
from support.talk import write_json

TEMPLATE = "Say $`text`"


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    home = str(tmp_path_factory.mktemp("workers"))
    folders = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "PI_CODING_AGENT_DIR"
    env = {"XAIWS_URL": NOWHERE, "XAI_API_KEY": "xai-simulated-key", "XAIWS_FAMILY": "0-another"}
    local = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    env |= dict.fromkeys(folders, home)
    with Client(n_workers=2, threads_per_worker=2, env=env, **local) as client:
        yield client


@pytest.fixture
def cluster(shared_cluster, xai):
    xai.responder = lambda request: f"{request.user_messages[-1]}#{len(xai.requests)}"
    with dask.config.set(scheduler=shared_cluster.get):
        yield shared_cluster


def frame_of(texts, parts=8):
    rows = pandas.DataFrame({"text": texts, "other": 1}, index=range(100, 100 + len(texts)))
    return dask.dataframe.from_pandas(rows, npartitions=parts)


def test_it_is_lazy_and_carries_settings_but_no_key(cluster, xai, monkeypatch):
    monkeypatch.setenv("XAIWS_MODEL", "grok-4.3")
    monkeypatch.setenv("XAI_API_KEY", key := "xai-the-clients-own-key-0123456789")
    xai.responder = lambda request: str(2**62 + int(request.user_messages[-1].split()[1]))
    frame = frame_of([*map(str, range(19)), None])
    lazy = ask_each("Say $`text` $`more`", frame, values={"more": key}, schema=int, effort="low")

    assert not xai.http_calls and lazy.dtype == "Int64"
    assert key.encode() not in cloudpickle.dumps(dict(lazy.optimize().dask))
    answers = frame.assign(n=lazy).compute().n
    assert answers.dtype == "Int64" and answers.isna().sum() == 1
    assert answers.dropna().to_dict() == {100 + n: 2**62 + n for n in range(19)}
    bodies = [each.body for each in xai.requests]
    assert {(b["model"], b["reasoning"]["effort"], b["prompt_cache_key"]) for b in bodies} == {
        ("grok-4.3", "low", bodies[0]["prompt_cache_key"])
    }


def test_a_killed_worker_and_a_second_compute_pay_for_no_finished_row(cluster, xai, folder):
    path, gate, answer = folder / "study.jsonl", threading.Event(), xai.responder
    xai.responder = lambda r: answer(r) if len(xai.requests) < 70 else Reply(answer(r), gate=gate)
    with recording(path):
        lazy = ask_each(TEMPLATE, frame_of([f"t{n}" for n in range(160)]), details=True)
        running = cluster.compute(lazy)
        xai.wait_for_requests(71, timeout_s=120)
        while len(path.read_bytes().splitlines()) < 70:
            gate.wait(0.01)
        busy = next(worker for worker, tasks in cluster.processing().items() if tasks)
        psutil.Process(cluster.run(os.getpid, workers=[busy])[busy]).kill()
        gate.set()
        table = running.result()

        asked = collections.Counter(each.user_messages[0] for each in xai.requests)
        assert all(asked[each.user_messages[0]] == 1 for each in xai.requests[:70])
        assert len(asked) == 160 and table.error.isna().all()
        pandas.testing.assert_frame_equal(lazy.compute(), table)
    with recording(path):
        more = ask_each(TEMPLATE, frame_of([f"t{n}" for n in range(163)], parts=3)).compute()

    assert more[:160].tolist() == table.answer.tolist()
    assert len(xai.requests) == asked.total() + 3


def test_equal_rows_get_their_own_answers_and_keep_them(cluster, xai, folder, monkeypatch):
    def study():
        with recording(folder / "study.jsonl"):
            return ask_each(TEMPLATE, frame_of(["same"] * 24, parts=12))

    assert study().partitions[5].compute().nunique() == 2
    first = study().compute()
    monkeypatch.setenv("XAIWS_MODE", "replay")
    assert first.nunique() == len(xai.requests) == 24 and study().compute().equals(first)


def test_a_batch_keeps_to_its_model_until_the_code_sets_another(cluster, xai, folder, monkeypatch):
    def study(rows):
        with recording(folder / "study.jsonl"):
            ask_each(TEMPLATE, frame_of([f"t{n}" for n in range(rows)], parts=4)).compute()
        return [each.body["model"] for each in xai.requests]

    study(4)
    write_json(Path(os.environ["JUPYTER_CONFIG_DIR"], "xaiws.json"), {"model": "grok-4.3"})
    assert study(16) == ["grok-4.7"] * 16
    monkeypatch.setenv("XAIWS_MODEL", "grok-4.6")
    assert study(16)[16:] == ["grok-4.6"] * 16


def test_workers_share_the_cap(cluster, xai, monkeypatch):
    monkeypatch.setenv("XAIWS_MAX_COST_USD", "1")
    xai.responder = lambda request: Reply("a", cost_ticks=10**9, wait_s=0.05)
    with pytest.raises(RowsFailed, match="spending cap"):
        ask_each(TEMPLATE, frame_of(["a"] * 400), on_error="skip").compute()
    assert 10 <= len(xai.requests) <= 13


def test_workers_back_off_together(cluster, xai):
    xai.requests_per_second = 30
    assert ask_each(TEMPLATE, frame_of(["a"] * 120)).compute().notna().all()
    assert 0 < xai.over_limit < 25


def test_bad_input_and_a_dry_run_need_no_worker(xai, capsys):
    with pytest.raises(InputError, match="Did you mean `text`"):
        ask_each("Say $`txt`", frame_of(["a"]))
    with pytest.raises(InputError, match="Omit `session`"):
        ask_each(TEMPLATE, frame_of(["a"]), session="talk")
    ask_each(TEMPLATE, frame_of(["a"] * 9), dry_run=True)
    assert "9 rows: 9 to ask" in capsys.readouterr().out and not xai.http_calls


def test_files_that_dask_would_turn_into_their_names_are_refused(xai, echo, folder):
    (path := folder / "note.txt").write_text("inside")
    with pytest.raises(InputError, match=r"(?s)column `text`.*convert-string"):
        ask_each(TEMPLATE, frame_of([None, path], parts=1))
    assert not xai.http_calls
    with dask.config.set({"dataframe.convert-string": False}):
        assert "INSIDE" in ask_each(TEMPLATE, frame_of([path], parts=1)).compute().iloc[0]


def test_dasks_own_threads_record_in_the_cell(notebook, xai, echo, replay):
    notebook.run(
        "import dask.dataframe, pandas\n"
        "rows = dask.dataframe.from_pandas(pandas.DataFrame({'a': ['t1', 't2']}), npartitions=2)"
    )
    notebook.run("%%grok --each rows -o lazy\n$`a`")
    assert notebook.run("print(*lazy.compute())").stdout == "T1 T2\n"
    replay(notebook)
