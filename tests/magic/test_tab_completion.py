"""Tab inside references, and the types by which front ends choose icons."""

SETUP = """
import json
class Shop:
    sales = 3
    def sell(self): ...
    @property
    def stock(self): raise SystemExit
shop = Shop()
"""


def offered(notebook, code):
    """Each match with its type, and the text that it replaces."""
    reply = notebook.kernel.client.complete(code, reply=True, timeout=60)["content"]
    types = {m["text"]: m["type"] for m in reply["metadata"]["_jupyter_types_experimental"]}
    return code[reply["cursor_start"] : reply["cursor_end"]], types


def test_references_complete_with_types_and_run_no_property(notebook):
    notebook.run(SETUP)

    assert offered(notebook, "%%grok\nWhat is $`sh") == ("sh", {"shop": "instance"})
    assert offered(notebook, "%%grok --web\n\n$`shop` or $`len(Sh") == ("Sh", {"Shop": "class"})
    assert offered(notebook, "%grok fix see $`js") == ("js", {"json": "module"})
    assert offered(notebook, "%%grok\n$`shop.s") == (
        "s",
        {"sales": "property", "sell": "function", "stock": "property"},
    )
    assert set(offered(notebook, "%%grok\n$`")[1]) == {"json", "Shop", "shop"}


def test_all_that_the_magic_line_offers_has_a_type(notebook):
    for code, type in {"%grok ": "magic", "%%grok --": "param", "%%grok -m ": "keyword"}.items():
        assert set(offered(notebook, code)[1].values()) == {type}
