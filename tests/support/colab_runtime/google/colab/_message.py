"""A request goes to the page on IOPub, and the reply comes back on the stdin channel."""

import itertools
import time

from IPython import get_ipython

_numbers = itertools.count(1)


class MessageError(Exception):
    pass


def blocking_request(request_type, request="", timeout_sec=5, parent=None):
    kernel, number = get_ipython().kernel, next(_numbers)
    about = {"colab_request_type": request_type, "colab_msg_id": number}
    kernel.session.send(kernel.iopub_socket, "colab_request", {"request": request}, metadata=about)
    give_up_at = time.monotonic() + timeout_sec
    while kernel.stdin_socket.poll(max(give_up_at - time.monotonic(), 0) * 1000):
        value = kernel.session.recv(kernel.stdin_socket)[1]["content"]["value"]
        if isinstance(value, dict) and value.get("colab_msg_id") == number:
            if "error" in value:
                raise MessageError(value["error"])
            return value.get("data")
    return None
