"""A scriptable simulator of xAI on loopback. See docs/simulator.md.

It shares no code with the client, so that one mistake cannot hide in both.
"""

from .models import Model
from .request import Request
from .script import Fault, Reply
from .simulator import Simulator
from .wordings import ERRORS, Wording

__all__ = ["ERRORS", "Fault", "Model", "Reply", "Request", "Simulator", "Wording"]
