"""Secrets are masked in everything that the kernel gathers, and ordinary values are not."""

import json
import random
import string
import sys

import pytest

from xaiws_jupyter.credentials.saved import save_key
from xaiws_jupyter.prompt.secrets import Secrets
from xaiws_jupyter.prompt.values import clip
from xaiws_jupyter.testing import Reply

from support.talk import write_json

KEY = "wJalr9XUtn/K7MDENG+bPxRfi3CYk2v8Qz"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY={}\r\nREGION=eu", KEY),
        ("AWS_SECRET_ACCESS_KEY={}", "/" + KEY),
        ("export DB_PASSWORD='{}'", "tr0ub&d;or"),
        ("DB_PASS={}", "plain-but-long-enough"),
        ("STRIPE_KEY={}", "sk_live_51Habc123DEF456"),
        ("{{'GITHUB_TOKEN': '{}', 'HOME': '/root'}}", "ghp_abcdefghijklmnop"),
        ('{{"apiKey": "{}"}}', KEY),
        ("os.environ['HF_TOKEN'] = \"{}\"", "hf_a1b2c3d4"),
        ('0,"{{""apiKey"": ""{}""}}"', KEY),
        (r'"{{\"apiKey\": \"{}\"}}"', KEY),
        (r"'A=1\nPASS={}\nB=2'", KEY),
        ("password: {}\nport: 5432", "hunter2hunter"),
        ("host=db password={} user=me", "s3cr3t-pw"),
        ("Server=db;Pwd={};Uid=me", "s3cr3t-pw"),
        ("https://x.example/v1?token={}&page=2", "a1b2c3d4e5f6a7b8"),
        ("Authorization: Bearer {}", "eyJhbGciOi.eyJzdWIiOjF9.c2ln"),
        ("cannot reach postgresql+psycopg://me:{}@db:5432/sales", "p@ss#1"),
        ("redis://:{}@cache", "abc"),
        ("mysql://me:{0}@db refused '{0}'", "s3cr3t-pw"),
        ("-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----", f"\n{KEY}\n{KEY}\n"),
        ("found {} in a log", "xai-" + "aB3" * 20),
    ],
)
def test_a_secret_is_known_by_what_stands_around_it(form, secret):
    masked = Secrets().mask(form.format(secret))
    assert masked == form.format("[masked]") == Secrets().mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "PGPASSWORD=postgres API_KEY=not-needed DB_PASSWORD=1234 MAX_TOKEN=100000000",
        "PWD=/home/me/project2 GOOGLE_APPLICATION_CREDENTIALS=~/keys/a1.json",
        "connect(password=settings.db_password, api_key=os.environ['API_KEY'], secret=my_secret2)",
        "password = getpass.getpass(); access_token: Optional[str] = None",
        "eos_token='<|endoftext|>', token='internationalisation', sort_key='Miles_per_Gallon'",
        "{'key': 'd41d8cd98f00b204e9800998ecf8427e', 'bypass': 'a1b2c3d4e5f6a7b8'}",
        '{"password":"","user":"abc123456"}',
        "API_KEY=${OTHER_API_KEY} PASSWORD='<your-password-1>' 'secret': 'I like my job'",
        "f'mysql://{user}:{password}@{host}' or mysql://user:password@host or mysql://me:***@db",
        "http://localhost:8888/lab?user=me@example.org http://host:8080,me@example.org",
    ],
)
def test_ordinary_values_and_code_stay_as_they_are(text):
    assert Secrets().mask(text) == text


def test_variables_are_masked_by_their_value_unless_it_is_ordinary(monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN", "s.1234abcd")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:p%40ssw0rd!@db/sales")
    monkeypatch.setenv("PGPASSWORD", "postgres")
    monkeypatch.setenv("XAI_API_KEY", "sk-local")
    monkeypatch.setattr(sys.modules["__main__"], "db_password", "back\\slash-1", raising=False)
    monkeypatch.setattr(sys.modules["__main__"], "token", "misunderstanding", raising=False)
    ordinary = " postgres sk-local misunderstanding"

    masked = Secrets().mask(r"s.1234abcd p@ssw0rd! back\slash-1 back\\slash-1" + ordinary)

    assert masked == " ".join(["[masked]"] * 4) + ordinary


def test_a_secret_that_was_cut_in_two_is_masked_too(monkeypatch):
    monkeypatch.setenv("MY_SECRET", KEY)
    text = f"{'.' * 40} {KEY} {'.' * 400} {KEY} {'.' * 5}"
    for limit in range(90, 200):
        masked = Secrets().mask(clip(text, limit)[0])
        assert KEY[:8] not in masked and KEY[-8:] not in masked
    assert Secrets().mask(f"0  {KEY[:20]}...") == "0  [masked]..."


@pytest.mark.parametrize("unit", ["=", "key=", "://", "://a:", ":'", "token='a", "xai-", "\\"])
def test_a_long_run_of_one_mark_holds_no_secret(unit):
    assert Secrets().mask(unit * 10_000) == unit * 10_000


def test_the_answer_says_what_held_a_secret(notebook, xai):
    notebook.run(f"import os\nos.environ['MY_SECRET'] = it = {KEY!r}\ndef read(): return it")
    xai.will_answer(Reply(calls=[("read", {})]), "Done")

    shown = notebook.run("%%grok --tool read\nAnything odd in $`os.environ`?").markdown
    told = notebook.run("ask(it, system=it)").stderr

    assert shown.count("held a secret, which was masked") == 2
    assert "The system prompt held a secret" in told and "The prompt held a secret" in told
    assert "'MY_SECRET': '[masked]'" in xai.requests[0].user_messages[0]


SETUP = """
import dataclasses, json, os, pathlib, pandas
from xaiws_jupyter import Session, ask, ask_each

planted = pathlib.Path("planted.txt")
text, db_password = planted.read_text(), pathlib.Path("password.txt").read_text()
rows = text.splitlines()
Row = dataclasses.make_dataclass("Row", ["text"])
things = [{"rows": rows}, pandas.DataFrame({"text": rows}), Row(text), ValueError(text)]

def read(): return text
def fail(): raise OSError(text)
"""
CALLS = [
    "%%grok\n$`text` $`planted` $`os.environ`",
    "%%grok\n$`things[0]` $`things[1]` $`things[2]` $`things[3]`",
    "%%grok --tool read,fail\nUse the tools.",
    "%%grok --dry-run\n$`planted`",
    "ask(text, system=text, raw=True);",
    "ask('$`it`', values={'it': things}, system=text, dry_run=True)",
    "ask_each(rows, raw=True, session='rows');",
    "ask_each(['Row: $`it` ' + row for row in rows], values={'it': text}, raw=True);",
    "async with Session() as it:\n    await it.ask(text, tools=[read, fail], raw=True)",
]


@pytest.mark.parametrize("seed", range(2))
def test_nothing_that_is_planted_in_any_input_runs_or_leaves(xai, open_notebook, home, seed):
    chance = random.Random(seed)
    names = "variable", "python", "saved", "pi", "refresh", "url", "dotenv", "json"
    secret = {
        name: "".join(
            chance.choices(string.ascii_letters + string.digits, k=chance.randint(12, 60))
        )
        + "7"
        for name in names
    }
    mark = '$`open("sprung", "w")`'
    forms = {"url": "postgres://me:{}@db/x", "dotenv": "A_SECRET={}", "json": '{{"apiKey": "{}"}}'}
    lines = [xai.api_key, *(forms.get(name, "{}").format(secret[name]) for name in names)]
    noise = ["", "é", "don`t", "```", "(", "{x}", "\\", "$"]
    lines = [" ".join(chance.sample([line, mark, chance.choice(noise)], 3)) for line in lines]
    chance.shuffle(lines)
    save_key("https://gateway.example", secret["saved"])
    login = {"type": "oauth", "access": secret["pi"], "refresh": secret["refresh"]}
    write_json(home / "pi" / "auth.json", {"xai": login})
    notebook = open_notebook(CLOUD_ACCESS_KEY=secret["variable"])
    folder = notebook.path.parent
    (folder / "planted.txt").write_text("\n".join(lines), "utf-8")
    (folder / "password.txt").write_text(secret["python"])

    def respond(request):
        if request.body.get("tools") and request.context[-1].get("role") == "user":
            return Reply(calls=[("read", {}), ("fail", {})])
        return Reply(f"{mark} {request.user_messages[-1][-80:]}", thinking=mark)

    xai.responder = respond
    notebook.run("%load_ext xaiws_jupyter")
    notebook.run(SETUP)
    for source in chance.sample(CALLS, len(CALLS)):
        notebook.run(source)
    notebook.run("print(text); display(things[0]); fail()", id="shows", fails=True)
    notebook.run("%grok fix")
    notebook.run("%%grok --cells 2\nWhat happened?")
    notebook.cell("shows").outputs = []  # What the user prints is theirs.
    notebook.save()
    notebook.run("%grok export")
    journals = [file.read_bytes() for file in home.glob("data/xaiws/journals/*")]
    notebook.restart(JUPYTER_DATA_DIR=home / "elsewhere")
    notebook.run("%load_ext xaiws_jupyter")
    notebook.run("%%grok\nGo on from the records alone.")

    requests = json.dumps([each.body for each in xai.requests])
    kept = [notebook.save().read_bytes(), (folder / "study.grok.jsonl").read_bytes(), *journals]
    assert journals and sum("[masked]" in str(each.body) for each in xai.requests) > 2 * len(lines)
    assert "sprung" in requests and not (folder / "sprung").exists()
    for name, value in (secret | {"key": xai.api_key}).items():
        assert not any(value.encode() in each for each in [requests.encode(), *kept]), name


def test_a_secret_in_a_tools_or_a_schemas_docstring_is_masked(notebook, xai):
    notebook.kernel.run(
        "import pydantic\n"
        "def query(sql: str):\n"
        "    'Runs on postgres://me:s3cr3t-pw@db/sales.'\n"
        "class Found(pydantic.BaseModel):\n"
        "    'Rows of mysql://me:0ther-pw9@db.'\n"
        "    rows: int"
    )
    xai.will_answer('{"rows": 1}')

    result = notebook.run("%%grok --tool query --schema Found\nHow many?")

    sent = json.dumps(xai.requests[0].body)
    assert sent.count("//me:[masked]@db") == 2 and "-pw" not in sent
    assert "description of a tool or schema held a secret" in str(result.outputs)
