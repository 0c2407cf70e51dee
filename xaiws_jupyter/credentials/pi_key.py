"""The API key in Pi's record: a literal, a template of variables, or a `!command`."""

import os
import re
import threading
from collections.abc import Mapping

from ..errors import CredentialError

COMMAND_TIMEOUT_S = 10

_PLACEHOLDER = re.compile(r"\$(?:([$!])|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\}|\{[^}]*\})", re.ASCII)

_outputs: dict[str, str] = {}
# Parallel requests must not each make a password manager ask.
_one_command = threading.Lock()


def resolve_key(key: str, env: Mapping[str, object]) -> str:
    """Return the key that Pi's entry stands for: a literal, a template or a command's output."""
    if key.startswith("!"):
        with _one_command:
            if key not in _outputs:
                _outputs[key] = _run(key[1:])
            return _outputs[key]

    def expand(match: re.Match[str]) -> str:
        name = match[2] or match[3]
        if not name:
            return match[1] or match[0]
        if value := env.get(name) or os.environ.get(name):
            return str(value)
        # What follows a stray $ in a literal key is part of the secret.
        variable = f"the variable {name}" if match[0] == key or match[3] else "a variable"
        raise CredentialError(
            f"Pi's xAI key refers to {variable}, which is not set. "
            "Set it before starting Jupyter, or set XAI_API_KEY."
        )

    return _PLACEHOLDER.sub(expand, key)


def _run(command: str) -> str:
    """Neither the command nor its output appears in an error: either can hold the key."""
    import subprocess

    try:
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=COMMAND_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        problem = f"did not finish in {COMMAND_TIMEOUT_S} seconds"
    except (OSError, ValueError):
        problem = "could not be started"
    else:
        output = done.stdout.decode("utf-8-sig", "replace").strip()
        if output and not done.returncode:
            return output
        problem = f"exited with status {done.returncode}" if done.returncode else "printed nothing"
    raise CredentialError(
        f"The command that gives Pi's xAI key {problem}. Try it in a terminal, or set XAI_API_KEY."
    )
