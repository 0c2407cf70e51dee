"""A cell's one blank output: where its live view plays, and where its invisible record ends up.

nbval ignores updates of a display, so a blank one compares equal whatever it showed meanwhile.
"""

from typing import Any

from ...digests import nonce
from ..kernel.capture import CapturedCell

BLANK = {"text/plain": ""}


class BlankOutput:
    """An output that shows nothing unless a live view is playing in it.

    It is made on first use, and updated in place from then on.
    """

    def __init__(self, shell: Any, cell: CapturedCell) -> None:
        self._shell, self._cell, self._id = shell, cell, nonce()

    @property
    def is_diverted(self) -> bool:
        """Whether displays now go elsewhere than to the cell, as under `%%capture`."""
        from IPython.core.displaypub import CapturingDisplayPublisher

        return isinstance(self._shell.display_pub, CapturingDisplayPublisher)

    def reserve(self) -> None:
        if self._id not in self._cell.displays:
            self.show(BLANK)

    def show(self, data: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        """Replace what the output shows. After `clear_output` it is gone, and is made anew."""
        self._shell.display_pub.publish(
            data,
            metadata or {},
            transient={"display_id": self._id},
            update=self._id in self._cell.displays,
        )
