"""Model-written and model-labelled texts: loops, and repetition that someone asked for."""

import itertools
import json
import random

from xaiws_jupyter.policy.loops import LoopDetector

from .streams import STREAMS

INTRO = "The question is about sales by region. I will begin with the quarterly totals.\n\n"
LOOP_CHARS = 300_000


def verdict(text, *, prose, delta=512, threshold=0.85):
    """The loop that is found, if any, and how many characters were read."""
    detector = LoopDetector(prose=prose, novelty_threshold=threshold)
    for at in range(0, len(text), delta):
        if loop := detector.feed(text[at : at + delta]):
            return loop, at + delta
    return None, len(text)


def recorded_blocks():
    """Every block of text or thinking in the recorded streams, where those are at hand."""
    blocks = {}
    for path in sorted(STREAMS.glob("*.jsonl")):
        for event in map(json.loads, path.read_bytes().splitlines()):
            if event["type"].endswith("_text.done"):
                blocks[f"{path.stem}:{event['sequence_number']}"] = event["text"]
    return blocks


def endless(unit):
    """A loop after an introduction. `unit` is a string, or makes the nth copy."""
    text, counter = INTRO, itertools.count(1)
    while len(text) < LOOP_CHARS:
        text += unit if isinstance(unit, str) else unit(next(counter))
    return text


def rows(count, row, separator="\n"):
    return separator.join(row(n) for n in range(1, count + 1))


def invented_word(rng):
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))


def novel_text(chars, seed=0):
    """Sentences of invented words, which never repeat."""
    rng = random.Random(seed)
    words = [invented_word(rng)[: rng.randint(2, 6)] for _ in range(5000)]
    sentences = (" ".join(rng.choices(words, k=14)).capitalize() + "." for _ in range(chars // 40))
    return "".join(s + rng.choice("    \n") for s in sentences)[:chars]


PARAGRAPHS = [
    "The northern region grew faster than the others, mostly through new accounts. That growth "
    "slowed in autumn, when two large customers delayed their orders.\n\n",
    "Returns complicate the picture. They are booked in the month they arrive, so a strong "
    "December makes January look weaker than it really was.\n\n",
    "A fair comparison therefore needs net revenue per active customer. The table has no such "
    "column, although one can be derived from the invoices.\n\n",
]
SENTENCES = [s.strip() + ". " for s in "".join(PARAGRAPHS).split(".") if s.strip()]


def loops():
    """Each must be stopped, in thinking and in an answer."""
    rng = random.Random(1)

    def typo(text):
        at = rng.randrange(len(text))
        return text[:at] + rng.choice("abcdefghijklmnop") + text[at + 1 :]

    units = {
        "one sentence": "The total for the northern region is still unclear to me. ",
        "one doubt": "Wait, let me check that again. ",
        "one word": "the ",
        "one word a line": "Yes\n",
        "one letter": "a",
        "laughter": "ha",
        "exclamation marks": "!",
        "blank lines": "\n",
        "emoji": "🙂🎉",
        "two minds": "So the answer is A. No, it must be B.\n",
        "one paragraph": PARAGRAPHS[0],
        "cycle of paragraphs": "".join(PARAGRAPHS),
        "cycle of 9 KB": novel_text(9000),
        "one bullet": "- Check the quality of the data.\n",
        "Chinese": "我需要再检查一下这个问题的答案是否正确。",
        "Japanese": "この計算は正しいと思いますが、確認が必要です。\n",
        "Russian": "Нужно ещё раз проверить этот результат. ",
        "apology and code": "Sorry, here is the corrected version:\n```python\nx = 1\n```\n",
        "doubt with a counter": lambda n: f"Hmm, step {n} looks wrong, so let me redo it.\n",
        "run-on counter": lambda n: f"This is attempt {n} at finding the total for the region. ",
        "Chinese counter": lambda n: f"等等，让我第{n}次重新检查这个答案。",
        "numbered advice": lambda n: f"{n}. Make sure that the data is clean before modelling.\n",
        "changing adverbs": lambda n: (
            f"I should {rng.choice(['really', 'carefully', 'now', 'first'])} compare the totals "
            f"with the invoices, which is {rng.choice(['hard', 'slow', 'needed'])} in this case. "
        ),
        "typos": lambda n: typo(PARAGRAPHS[1]),
        "shuffled sentences": lambda n: rng.choice(SENTENCES),
        "shuffled paragraphs": lambda n: rng.choice(PARAGRAPHS),
        "growing sentence": lambda n: "It is " + "very " * n + "important. ",
    }
    return {name: endless(unit) for name, unit in units.items()}


def legitimate():
    """None may be stopped, in thinking or in an answer."""
    rng = random.Random(2)
    records = [{"id": n, "name": "Sample item", "active": True, "tags": []} for n in range(1800)]
    chorus = "Row on, row on, the tide is high\nThe harbour lights are drawing nigh\n" * 2
    letter = "Dear {},\n\n" + PARAGRAPHS[0] + PARAGRAPHS[1] + "Kind regards,\nThe sales team\n\n"
    draft = novel_text(9000, seed=3)
    return {
        "wide table": "|" + " c |" * 300 + "\n|" + "---|" * 300 + ("\n|" + " 0 |" * 300) * 40,
        "wordy table": rows(900, lambda n: f"| {n} | Not yet reviewed. | No action is needed. |"),
        "empty table": "|   |   |   |\n" * 2000,
        "zeros": rows(150, lambda n: " ".join("0" * 150)),
        "zeros on one line": str([0] * 20_000),
        "identity matrix": rows(150, lambda n: str([float(n == k) for k in range(1, 151)])),
        "missing values": rows(1000, lambda n: "NaN  NaN  NaN  NaN  NaN"),
        "LaTeX matrix": rows(90, lambda n: " & ".join("0" * 90), " \\\\\n"),
        "CSV": rows(5000, lambda n: f"{n},north,widget,{rng.randrange(99)}"),
        "CSV of equal rows": "yes,no,unknown,unknown\n" * 2000,
        "JSON": json.dumps(records, indent=2),
        "JSON on one line": json.dumps(records),
        "JSON of equal records": json.dumps([{"note": PARAGRAPHS[0]}] * 300, indent=1),
        "fenced JSON": f"```json\n{json.dumps(records, indent=1)}\n```\n",
        "YAML": rows(1500, lambda n: f"- name: worker-{n}\n  image: base\n  restart: always"),
        "XML": rows(1500, lambda n: "<row><state>open</state></row>"),
        "SQL": rows(1500, lambda n: f"INSERT INTO users VALUES ({n}, 'guest');"),
        "log": rows(2000, lambda n: f"10:{n // 60:02}:{n % 60:02} INFO Timed out, will try again."),
        "DNA": rows(800, lambda n: "".join(rng.choices("ACGT", k=60))),
        "DNA repeat": "CAG" * 10_000,
        "song": rows(8, lambda n: novel_text(200, n) + "\n\n" + chorus) + chorus * 6,
        "bottles": rows(
            99,
            lambda n: (
                f"{100 - n} bottles of beer on the wall, {100 - n} bottles of beer.\n"
                f"Take one down and pass it around, {99 - n} bottles of beer on the wall.\n"
            ),
        ),
        "chessboard": ("##  " * 20 + "\n" + "  ##" * 20 + "\n") * 200,
        "sentence 50 times": (SENTENCES[0] + "\n") * 50,
        "word 1,000 times": "hello " * 1000,
        "numbered lines": rows(1000, lambda n: f"{n}. I will not talk in class."),
        "templated rows": rows(3000, lambda n: f"Store {n} sold {rng.randrange(900)} units."),
        "counting": rows(10_000, str, ", "),
        "FizzBuzz": rows(5000, lambda n: "Fizz" * (n % 3 == 0) + "Buzz" * (n % 5 == 0) or str(n)),
        "trial division": rows(900, lambda n: f"Let me try {n}: 9973 mod {n} is {9973 % n}, no."),
        "labels": rows(4000, lambda n: rng.choice(["positive", "negative", "neutral"])),
        "form letters": rows(80, lambda n: letter.format(invented_word(rng).title())),
        "draft and final copy": f"{draft}\n\nHere it is in full:\n\n{draft}",
        "novel text": novel_text(200_000),
    }


def more_loops():
    """A second set, in other styles and scripts."""
    rng = random.Random(4)

    def drop_a_word(text):
        words = text.split(" ")
        del words[rng.randrange(len(words) - 1)]
        return " ".join(words)

    units = {
        "sign-off": "I hope this helps! Feel free to ask if anything is unclear. 😊\n\n",
        "final answer": "**Final answer**\n\n\\boxed{42}\n\n",
        "stuck on algebra": "So x = 2y + 1, and then y = (x - 1)/2, which gives x again. ",
        "stuck on code": "Maybe `df.groupby('a')` works? No, that drops the index. ",
        "announcing a tool": "I'll call the search tool now.\n",
        "Korean": "다시 한번 확인해 보겠습니다. 답은 같습니다. ",
        "Arabic": "يجب أن أتحقق من الإجابة مرة أخرى. ",
        "Thai counter": lambda n: f"ฉันต้องตรวจสอบคำตอบอีกครั้งที่ {n} ",
        "Spanish counter": lambda n: f"Intento {n}: el resultado sigue sin cuadrar.\n",
        "dots": "... ",
        "endless rule": "-",
        "no-break spaces": "&nbsp;",
        "words and commas": "again,and,again,",
        "citation counter": lambda n: f"The source confirms this [{n}]. ",
        "two counters": lambda n: f"Step {n} depends on step {n + 1}, so I must do that first. ",
        "heading counter": lambda n: f"## Revision {n}\n\n{PARAGRAPHS[2]}",
        "dropped words": lambda n: drop_a_word(PARAGRAPHS[0]),
        "changing case": lambda n: rng.choice([str.upper, str.lower, str.title])(SENTENCES[2]),
        "changing openers": lambda n: rng.choice(["But ", "Hmm, ", "So ", "Okay. "]) + SENTENCES[3],
        "few words": lambda n: rng.choice(["yes ", "no ", "maybe "]),
        "Japanese shuffle": lambda n: rng.choice(
            ["答えは三です。", "いや、それは違うかもしれません。", "条件を読み直します。"]
        ),
        "cycle of 20 KB": novel_text(20_000, seed=5),
    }
    return {name: endless(unit) for name, unit in units.items()}


def more_legitimate():
    """A second set, in other styles and scripts."""
    rng = random.Random(6)
    digits = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    gifts = [f"{digit} {invented_word(rng)}s a-singing," for digit in digits]
    reviews = ["Works as described.", "Arrived late but intact.", "Would not buy it again."]
    test = "def test_case_{0}():\n    result = run({0})\n    assert result is not None\n"
    question = (
        "**Question {}.** Which of these is a {}?\n\nA. The first\nB. The second\nC. Neither\n"
    )
    return {
        "TSV": rows(3000, lambda n: "open\tlow\tunassigned"),
        "semicolon CSV": rows(3000, lambda n: f"Müller;Köln;{n},50"),
        "CSV with sentences": rows(2000, lambda n: f'{n},"{rng.choice(reviews)}"'),
        "JSON lines": rows(4000, lambda n: json.dumps({"text": rng.choice(reviews)})),
        "JSON list of strings": json.dumps(rng.choices(reviews, k=2000), indent=2),
        "list of equal strings": str(["unknown"] * 3000),
        "printed data frame": rows(2000, lambda n: f"{n:<6}north   widget   pending"),
        "truth table": "\n".join(" ".join(row) for row in itertools.product("TF", repeat=11)),
        "permutations": ", ".join(map("".join, itertools.permutations("abcdefg"))),
        "times table": rows(3000, lambda n: f"{n // 50} times {n % 50} is {n // 50 * (n % 50)}."),
        "numbers spelt out": rows(2000, lambda n: " ".join(digits[int(d)] for d in str(n)), ", "),
        "hex dump": rows(1000, lambda n: f"{n * 16:08x}  " + "ff " * 16),
        "base64 of zeros": "A" * 40_000,
        "protein": rows(400, lambda n: "GPPGAPGPQGFQGPPGEPGEPGASGPMGPRGPPGPPGKNGDDGEAGKPGR"),
        "box drawing": ("┌──┬──┐\n│  │  │\n└──┴──┘\n") * 1000,
        "emoji grid": rows(300, lambda n: "🟩⬜" * 20),
        "cumulative song": rows(10, lambda n: "My true love sent me\n" + "\n".join(gifts[n::-1])),
        "mantra 108 times": "Om mani padme hum.\n" * 108,
        "Chinese line 100 times": "我以后上课再也不迟到了。\n" * 100,
        "paragraph 20 times": PARAGRAPHS[0] * 20,
        "unfenced tests": rows(600, test.format),
        "quiz": rows(300, lambda n: question.format(n, invented_word(rng))),
        "checklist": rows(1000, lambda n: f"- [ ] Day {n}: stretch, read, walk"),
        "subtitles": rows(900, lambda n: f"{n}\n00:{n // 60:02}:{n % 60:02},000\n[Music]\n"),
        "traceback": '  File "a.py", line 2, in f\n    return f(n)\n' * 1000,
        "Towers of Hanoi": rows(
            1023,
            lambda n: "Move disk {} from peg {} to peg {}.".format(
                (n & -n).bit_length(), "ABC"[(n & n - 1) % 3], "ABC"[((n | n - 1) + 1) % 3]
            ),
        ),
        "URLs": rows(2000, lambda n: f"https://example.org/archive/page/{n}"),
    }
