"""A cell's blank outputs: one where its live view plays, and one for each invisible record.

nbval ignores updates of a display, so a blank one compares equal whatever it showed meanwhile.
"""

from typing import Any

from ...digests import nonce
from ..kernel.capture import CapturedCell, Output
from ..kernel.readable import readable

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
        """Make the output, if the cell does not show it yet."""
        if self._id not in self._cell.displays:
            self.show(BLANK)

    def add_records(self, records: list[dict[str, Any]], saved: list[Output] | None) -> None:
        """Add a blank output with each of these as its metadata.

        None is sent as an update, since VS Code would then put back outputs from a stale list.
        Under nbval, which counts outputs, no more blank ones are added than the `saved` ones hold.
        """
        if saved is not None:
            shown = self._cell.outputs or []
            records = records[: max(_count_blank(saved) - _count_blank(shown), 0)]
        for metadata in records:
            self._shell.display_pub.publish(BLANK, metadata)

    def show(self, data: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        """Replace what the output shows. After `clear_output` it is gone, and is made anew."""
        self._shell.display_pub.publish(
            data,
            metadata or {},
            transient={"display_id": self._id},
            update=self._id in self._cell.displays,
        )


def _count_blank(outputs: list[Output]) -> int:
    """Count the displays with no text. Streams and errors are no displays."""
    displays = (each for each in outputs if each.keys().isdisjoint({"name", "ename"}))
    return sum(not readable(each)["text/plain"] for each in displays)
