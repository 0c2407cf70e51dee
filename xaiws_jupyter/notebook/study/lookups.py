"""Finds the recorded answers of a batch's rows, and keeps the batch to one model."""

from msgspec.structs import replace

from ...conversation.record import Recording
from ...errors import SettingsError
from ...recording.cell_recorder import Plan
from ...recording.setup import SERVER
from ..calls import Call
from .inputs import Rows


class Lookups:
    """Looks rows up. The first recorded answer decides which model all the others come from.

    A machine's default model and server do not key a call, so that a colleague can replay a batch.
    The rows that they add must then go to the model that answered the rest.
    """

    def __init__(self, call: Call, rows: Rows) -> None:
        self._call, self._rows = call, rows
        self._first: Recording | None = None
        # A conversation may change models, and replay mode gives back whatever was recorded.
        self._keeps_to_one = call.session is None and not call.recorder.recorder.replaying
        call.options = replace(call.options, must_be_whole=True)
        if rows.example and not (call.flags.fresh or call.workspace.settings.mode == "live"):
            self._begin_with(rows.example)

    def plan(self, row: int) -> Plan:
        """Look a row up. An answer by another model than the first row's does not count."""
        call, rows = self._call, self._rows
        plan = call.look_up(rows.question(row), repeat=rows.numbers[row] if rows.numbers else None)
        if not plan.script.recordings:
            return plan
        self._begin_with(plan.script.recordings[0])
        if self._fits(plan.script.recordings[0]):
            return plan
        return call.recorder.plan_again(plan.question, plan.place)

    def check(self, recording: Recording) -> None:
        """Raise if another server has answered for the batch's model with one of its own."""
        if self._first and not self._fits(recording):
            raise SettingsError(
                f"The recorded rows were answered by {self._first.calls[-1].model}, but this "
                f"server answers as {recording.calls[-1].model}. Use the server that recorded "
                "them, or add fresh=True to have this one answer every row."
            )

    def _begin_with(self, recording: Recording) -> None:
        if self._first or not self._keeps_to_one:
            return
        self._first, options, model = recording, self._call.options, recording.asked_model
        if model not in ("", options.model) and "model" not in options.written:
            note = f"{model} was asked, since it answered the rows that were recorded before."
            self._call.options = replace(options, model=model, notes=(*options.notes, note))

    def _fits(self, recording: Recording) -> bool:
        """Say whether an answer is by the batch's model. On one server, the name asked tells."""
        first, options = self._first, self._call.options
        if not first:
            return True
        if _server(recording) != _server(first) and recording.setup and first.setup:
            return recording.calls[-1].model == first.calls[-1].model
        return "model" in options.written or recording.asked_model in ("", options.model)


def _server(recording: Recording) -> str | None:
    return recording.setup.values.get(SERVER) if recording.setup else None
