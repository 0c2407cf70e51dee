"""`%%grok --do`: replays the finding, or sets the agent to work."""

import sys
from functools import partial

from msgspec.structs import replace

from ...agent.approval import Approve
from ...agent.briefing import INSTRUCTIONS
from ...agent.steps import Agent, Halt
from ...digests import digest, nonce
from ...document.snapshot import CODE
from ...errors import InputError, LimitError, Stopped
from ...prompt.options import resolve_options
from ...prompt.question import Question, Value, resolver_for
from ...recording.cell_recorder import Plan
from ..answers import keeping_partial_answer, runner_for, show_answer, show_finished
from ..calls import Answered, Call
from ..display.markdown import safe_markdown
from ..display.wording import count
from ..kernel.workspace import Workspace
from ..magic_line import BATCH_OPTIONS, OPTIONS, Line
from ..runner import Runner
from . import tasks
from .approvals import ask_by_typing, ask_on_page
from .benches import OneCellBench, PageBench
from .output import task_markdown

_NOT_WITH_DO = "schema", "code", "tools", *BATCH_OPTIONS
NOBODY = (
    "This --do cell has no recording, and nobody is here to approve its steps or to receive its "
    "cells. Run it in a notebook or in IPython, and save it."
)


def do_task(workspace: Workspace, line: Line, prompt: str) -> None:
    """Run a `--do` cell. A replay has no tools, so nothing in a record can run."""
    given, approves_all = line.given, "yes" in line.given
    for name in given.keys() & _NOT_WITH_DO:
        raise InputError(f"`--do` cannot be combined with `{OPTIONS[name].spellings[-1]}`.")
    flags = line.flags(workspace.namespace)
    cell = workspace.run.recorder.cell
    workspace.refresh()
    task = tasks.task_of(workspace, cell)
    shows_finding = any(record.shown for record in cell.records)
    goes_on = task.work.trail.unfinished and (task.ran_here or not shows_finding)
    flags = replace(flags, pin=True, fresh=flags.fresh or goes_on, vars=False)
    call = Call(workspace, flags, None if flags.no_history else flags.session or "")
    if approves_all and call.options.fields.get("tools"):
        raise InputError(
            "`--yes` cannot be combined with search, since a web page could then choose what "
            "runs. Remove one of them."
        )
    # The tools' wording may change in a release, so it keys nothing.
    written = call.options.written | {"do": digest(True)}
    call.options = replace(call.options, written=written, agent=True)
    # No other cell's finding may stand in for this one's, as it would come without its cells.
    call.context = [Value("the notebook", (), nonce(), ""), *call.context]
    question = call.question(prompt, resolver_for(workspace.namespace))
    if flags.dry_run:
        agent = _agent(workspace, _bench(workspace, task), None, task)
        return show_answer(call, _briefed(call, question, agent), None)
    plan = call.look_up(question)
    call.recorder.overlooked = call.recorder.why_asked = ""
    runner = runner_for(call)
    if plan.script.recordings:
        answered = call.carry_out(plan, runner)
    else:
        answered = _work(call, plan, runner, task, approves_all=approves_all)
    return show_finished(call, plan, runner, answered, given.get("output"), task_markdown)


def _work(
    call: Call, plan: Plan, runner: Runner, task: tasks.Task, *, approves_all: bool
) -> Answered:
    workspace, run = call.workspace, call.run
    has_user = run.request.interactive and (workspace.has_kernel or sys.stdin.isatty())
    if not (has_user and run.on_stage and run.recorder.cell.grok):
        raise InputError(NOBODY)
    bench = _bench(workspace, task)
    approve = (
        ask_on_page(run.page, runner.transcript.take_narration)
        if run.page
        else ask_by_typing(workspace.shell)
    )
    agent = _agent(workspace, bench, None if approves_all else approve, task)
    plan = plan._replace(question=_briefed(call, plan.question, agent))
    tasks.begin(workspace, task)
    if run.page:
        run.page.send_step(run.id, "task", {"count": len(workspace.namespace["_ih"]) - 1})
    try:
        with keeping_partial_answer(call, runner):
            execute = agent.guard(runner.execute, workspace.settings.max_steps)
            answer, recording = call.carry_out(plan, runner, execute)
        notes = agent.finish()
    except Halt as halt:
        raise (Stopped if halt.by_user else LimitError)(_account(str(halt), task, call)) from None
    except KeyboardInterrupt:
        raise Stopped(_account("You stopped Grok.", task, call)) from None
    finally:
        if isinstance(bench, OneCellBench):
            bench.offer({id for id, each in task.work.trail.cells.items() if each.failed})
    task.drafts.clear()
    if run.blank and not run.page:
        # A replay shows neither the steps nor the questions, and nbval compares the two.
        workspace.shell.display_pub.clear_output()
        run.blank.reserve()
    recording = call.recorder.annotate(plan, recording, notes)
    return Answered(recording.as_answer(answer.value), recording)


def _bench(workspace: Workspace, task: tasks.Task) -> PageBench | OneCellBench:
    page = workspace.run.page
    return PageBench(workspace, page) if page else OneCellBench(workspace, task.drafts)


def _agent(
    workspace: Workspace, bench: PageBench | OneCellBench, approve: Approve | None, task: tasks.Task
) -> Agent:
    save = partial(tasks.save, workspace, task)
    return Agent(
        bench, approve, task.work, workspace.run.id, clean_markdown=safe_markdown, save=save
    )


def _briefed(call: Call, question: Question, agent: Agent) -> Question:
    """Return the question with the agent's instructions, tools and view of the notebook."""
    settings, options = call.workspace.settings, question.options
    with_tools = resolve_options(replace(call.flags, tools=agent.tools), settings)
    system = "\n\n".join(filter(None, [INSTRUCTIONS, options.system]))
    options = replace(options, system=system, tools=with_tools.tools, fields=with_tools.fields)
    notebook = Value.of("the notebook", agent.briefing())
    parts, values = [*notebook.parts, *question.parts], [notebook, *question.values[1:]]
    return replace(question, options=options, parts=parts, values=values)


def _account(reason: str, task: tasks.Task, call: Call) -> str:
    written = task.work.trail.cells.values()
    done = sum(each.kind == CODE and not each.failed for each in written)
    if not done:
        return f"{reason}\nNo cell had finished. Run this cell to try again."
    kept = "Grok has finished" if call.run.page else "Grok has run"
    return f"{reason}\n{kept} {count(done, 'cell')}. Run this cell again to go on from there."
