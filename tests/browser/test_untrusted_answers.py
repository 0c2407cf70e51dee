"""An answer shows what it says and does nothing: live, final, in the chat and in its transcript."""

from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from support.notebook import LOAD

# Each address is on the test's own server, and holds the word "leak".
ANSWER = r"""It went from $5 to $12, with $a^2$ and \(b\).

```sh
echo $PATH <b> && echo $HOME
```

<img src=leak-1 onerror="window.ran = 1">

<script>window.ran = 2</script><style>@import url(SERVER/leak-2);</style>

![chart](SERVER/leak-3) ![other][ref] [click](javascript:window.ran=3) [this](JAVASCRIPT&#58;x)

[ref]: SERVER/leak-4

<a href="#" data-commandlinker-command="notebook:run-all-cells">run</a> <iframe src=SERVER/leak-5>

```mermaid
flowchart LR
  A@{ img: "SERVER/leak-6" } --> B["<img src='SERVER/leak-7'>"]
```

> ~~~ mermaid
> flowchart LR
>   A@{ img: "SERVER/leak-8" }
> ~~~

$\href{javascript:window.ran=4}{x}$ and $\style{background:url(SERVER/leak-9)}{y}$

$$\mmlToken{mi}[style="background:url(SERVER/leak-10)"]{z}$$

$\bbox[background:url(SERVER/leak-11)]{w}$ $\unicode[a;background:url(SERVER/leak-12)]{65}$

</div></details><svg onload="window.ran = 5">

The last line.
"""
ACTIVE = """img, script, iframe, svg[onload], .jp-RenderedMermaid, [data-commandlinker-command],
    a[href^="javascript" i], [style*="leak"]"""


def check(lab, shown):
    expect(shown).to_contain_text("The last line")
    first = shown.locator("p", has_text="It went")
    expect(first).to_contain_text("from $5 to $12, with")
    expect(first.locator("mjx-container")).to_have_count(2)
    expect(shown.locator("pre").first).to_have_text("echo $PATH <b> && echo $HOME")
    expect(shown).to_contain_text('<img src=leak-1 onerror="window.ran = 1">')
    expect(shown.get_by_role("link", name="chart")).to_be_visible()
    assert shown.locator(ACTIVE).evaluate_all("(all) => all.map((each) => each.outerHTML)") == []
    assert lab.js("window.ran") is None
    assert [url for url in lab.urls if "leak" in url] == []


def hostile_reply(lab, **options):
    text = ANSWER.replace("SERVER", lab.server.url)
    thinking = '<img src=leak-0 onerror="window.ran = 0">'
    return Reply(text, thinking=thinking, citations=["javascript:window.ran=6"], **options)


def test_a_cell_shows_prices_maths_and_code_and_runs_nothing(lab, xai, gate):
    slowly = hostile_reply(lab, chunk=8, delay_s=0.01)
    xai.will_answer(slowly)
    lab.open(LOAD, "%%grok\nGo")
    lab.run_all()
    check(lab, lab.output(1).locator(".jp-RenderedMarkdown"))

    text = slowly.text
    xai.will_answer(Reply(text + " " * 80, chunk=8, gate=gate, gate_after=len(text) // 8 + 6))
    lab.start("xaiws:regenerate")
    check(lab, lab.output(1).locator(".xaiws-live"))


def test_the_chat_and_its_transcript_do_the_same(lab, xai):
    xai.will_answer(hostile_reply(lab, chunk=8, delay_s=0.01))
    lab.open(LOAD, "%grok chat")
    lab.run_all()
    prompt = '<img src=leak-13 onerror="window.ran = 7"> ![x](leak-14) **$1 or $2**'

    turn = lab.chat.ask(prompt)

    expect(lab.chat.questions).to_have_text([prompt])
    turn.get_by_text("Thinking").click()
    expect(turn).to_contain_text("leak-0")
    check(lab, turn)
    lab.save()
    lab.close()
    lab.open(name=lab.path.name, kernel=False)
    transcript = lab.output(1).locator(".xaiws-chat-transcript")
    expect(transcript).to_contain_text(prompt)
    check(lab, transcript)


def test_a_formula_cannot_redefine_the_pages_other_formulas(lab, xai):
    defining = r"$\Newextarrow{\cos}{5,5}{0x21A0}$ $\definecolor{red}{RGB}{0,0,255}$"
    xai.will_answer(defining + "\n\n" + r"$\color{red}{\cos x}$")
    lab.open(LOAD, "%grok chat").run_all()

    paragraphs = lab.chat.ask("Go").locator("p")

    expect(paragraphs.last.locator("mjx-container")).to_contain_text("cos")
    expect(paragraphs.first).to_have_text(defining)


def test_a_fence_with_an_enormous_first_line_is_drawn_to_its_end(lab, xai):
    language = "x".join(map(str, range(1_000)))
    xai.will_answer(Reply(f"```{language}\ncode\n```\n\nAfter", chunk=5_000))
    lab.open(LOAD, "%grok chat").run_all()

    turn = lab.chat.ask("Go")

    expect(turn.locator("p")).to_have_text("After")
    expect(turn.locator("pre")).to_have_text(["code"])
