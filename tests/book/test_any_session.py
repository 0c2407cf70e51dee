"""Random work in a real kernel. The server's context must always be the turns above the cell."""

import random

import pytest

from xaiws_jupyter.testing import Fault, Reply

SESSIONS = ["", "", "", "side"]


class User:
    """Works on a notebook at random, and keeps its own account of each cell's turn."""

    def __init__(self, notebook, xai, seed):
        self.notebook, self.xai, self.chance = notebook, xai, random.Random(seed)
        self.turns = {}
        self.asked = {}
        self.made = self.checked = 0
        xai.responder = lambda request: Reply(f"answer {len(xai.requests)}", thinking="Hm.")
        notebook.run("%load_ext xaiws_jupyter", "load")

    def pick(self):
        return self.chance.choice([cell.id for cell in self.notebook.cells[1:]] or [None])

    def new_source(self):
        self.made += 1
        session = self.chance.choice(SESSIONS)
        return f"%%grok{f' -s {session}' * bool(session)}\nprompt {self.made}"

    def run(self, id):
        line, _, prompt = self.notebook.cell(id).source.partition("\n")
        self.turns.pop(id, None)
        if not prompt:
            self.notebook.run(id=id)
            self.turns |= {id: "barrier"} if line == "%grok reset" else {}
            return
        session, above = line.partition("-s ")[2], []
        for cell in self.notebook.cells[: self.notebook.cells.index(self.notebook.cell(id))]:
            if (turn := self.turns.get(cell.id)) == "barrier":
                above = []
            elif turn and turn[0] == session:
                above.append(turn[1:])
        before = len(self.xai.requests)
        answer = self.notebook.run(id=id).text
        question = (*above, prompt)
        if len(self.xai.requests) > before:
            request = self.xai.requests[-1]
            assert request.user_messages == [*(asked for asked, _ in above), prompt]
            assert request.assistant_messages == [said for _, said in above]
            assert question not in self.asked, "It was paid for twice."
            self.asked[question] = answer
            self.checked += 1
        assert self.asked.get(question) == answer
        self.turns[id] = session, prompt, answer

    def rerun(self):
        if id := self.pick():
            self.run(id)

    def append(self):
        self.run(self.notebook.write(self.new_source()))

    def insert(self):
        source = "%grok reset" if self.chance.random() < 0.15 else self.new_source()
        id = self.notebook.write(source, before=self.pick())
        self.tell_order()
        self.run(id)

    def edit(self):
        if id := self.pick():
            python = self.chance.random() < 0.2
            self.run(self.notebook.write("x = 1" if python else self.new_source(), id))

    def fail(self):
        if id := self.pick():
            self.xai.will_answer(Reply("Half", fault=Fault.error("moderation"), fault_after=5))
            self.notebook.run(self.new_source(), id, fails=True)
            self.turns.pop(id, None)

    def delete(self):
        if id := self.pick():
            self.notebook.delete(id)

    def move(self):
        if id := self.pick():
            cells, cell = self.notebook.cells, self.notebook.cell(id)
            cells.remove(cell)
            cells.insert(self.chance.randint(1, len(cells)), cell)
            self.tell_order()

    def save(self):
        self.notebook.save()

    def drop_sockets(self):
        self.xai.drop_connections()

    def lose_stored(self):
        self.xai.forget_stored()

    def restart(self):
        self.tell_order()
        self.notebook.restart()
        self.notebook.run(id="load")

    def tell_order(self):
        if not self.notebook.lab:
            self.save()


WEIGHTS = {
    User.rerun: 20,
    User.append: 20,
    User.insert: 10,
    User.edit: 15,
    User.fail: 4,
    User.delete: 10,
    User.move: 4,
    User.save: 6,
    User.drop_sockets: 8,
    User.lose_stored: 2,
    User.restart: 2,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("lab", [False, True])
@pytest.mark.parametrize("store", ["0", "1"])
def test_the_context_is_always_the_turns_above(xai, open_notebook, store, lab, seed):
    xai.repeat_ids = "cycle" if seed % 2 else True
    user = User(open_notebook(lab=lab, XAIWS_STORE=store), xai, f"{store}{lab}{seed}")

    for action in user.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=200):
        action(user)

    assert user.checked > 60
    continued = [each for each in xai.requests if "previous_response_id" in each.body]
    assert bool(continued) == (store == "1")
