from xaiws_jupyter.testing import Reply

STORY = "Once upon a time there was a long story, which ends like this: THE END"


def held_story(gate, opening=""):
    """A reply that waits at the gate with the story begun, and far from its end."""
    return Reply(opening + STORY, gate=gate, gate_after=12)
