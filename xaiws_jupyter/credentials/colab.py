"""The key in Colab's secrets store, which only the page can hand over."""

import sys
import threading

NAME = "XAI_API_KEY"
SOURCE = "Colab's secrets"


class Secret:
    """What the store last said. Asking waits for the page, so the socket loop never does."""

    def __init__(self) -> None:
        self.key = ""
        self.advice = ""
        """What the user can do about a key that the store did not give."""
        self.read_for = ""
        """The run of a cell for which the store was last asked."""
        self.lock = threading.Lock()

    @property
    def is_offered(self) -> bool:
        """Whether this process is a kernel of Colab's."""
        return "google.colab._kernel" in sys.modules

    def read(self) -> None:
        """Ask the page. If it is silent, the key that it gave before stands."""
        from google.colab import _message, userdata

        try:
            self.key, self.advice = userdata.get(NAME).strip(), f"Colab's secret {NAME} is empty."
        except userdata.SecretNotFoundError:
            self.key, self.advice = "", f"In Colab, add a secret named {NAME} under the key icon."
        except userdata.NotebookAccessError:
            self.key = ""
            self.advice = f"In Colab, give this notebook access to {NAME} under the key icon."
        except (userdata.TimeoutException, _message.MessageError):
            self.advice = "Colab's page did not answer the request for its secret."


SECRET = Secret()
