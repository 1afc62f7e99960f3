"""The panel of inputs: a scenario, the form, and the edits that wait to be applied."""

from collections.abc import Awaitable

from nicegui import ui

from ..readings import words
from ..state.workspace import Workspace
from ..widgets.feed import Readout
from ..widgets.parts import alert, box, button, hint, named, text
from .actions import Act
from .form import Form

NO_SCENARIO = "No scenario"
_TOGGLE_DRAWER = "() => document.body.classList.toggle('inputs-open')"


def drawer_button() -> None:
    """In a narrow window the panel is a drawer."""
    button("Inputs", "tune", None).classes("narrow-only").on("click", js_handler=_TOGGLE_DRAWER)


class InputsPanel:
    def __init__(self, workspace: Workspace, act: Act) -> None:
        self._workspace, self._draft, self._act = workspace, workspace.draft, act
        self._declarations = self._state = None
        with box("inputs", "aside") as aside:
            with box("heading"):
                text("Inputs", "h2")
                helping = ui.switch("Help", on_change=lambda: aside.classes(toggle="helpful"))
                helping.props("dense size=sm left-label")
                closer = ui.button(icon="expand_more", color=None).classes("narrow-only")
                closer.props('flat dense aria-label="Hide the inputs"')
                closer.on("click", js_handler=_TOGGLE_DRAWER)
            with box("fields"):
                self._scenarios = ScenarioChooser(workspace, act)
                self._rows = box("rows")
            with box("pending") as self._pending:
                self._summary = Readout().classes("summary")
                self._effect = Readout().classes("effect")
                with box("actions"):
                    self._apply = button("Apply", None, lambda: act(workspace.apply()), main=True)
                    button("Discard", None, self._discard)

    def show(self, effect: str) -> None:
        """`effect` is what the edits are expected to do, in a few words."""
        draft, workspace = self._draft, self._workspace
        if self._declarations != draft.declarations:
            self._declarations = draft.declarations
            with self._rows.clear():
                self._form = Form(draft, self._act)
        self._form.sync()
        self._scenarios.show()
        changes, fault = draft.changes, next(iter(draft.faults.values()), "")
        self._summary.show(fault or words.changes(draft.base, changes))
        self._effect.show("" if fault else effect)
        restarts = workspace.must_restart and workspace.steps > 0
        if (state := (bool(changes), bool(fault), restarts)) != self._state:
            self._state = state
            self._pending.visible = bool(changes or fault)
            self._apply.text = "Restart with these" if restarts else "Apply"
            self._apply.enabled = not fault

    async def _discard(self) -> None:
        self._draft.discard()
        await self._act()


class ScenarioChooser:
    """It shows the scenario that runs, whatever was tried."""

    def __init__(self, workspace: Workspace, act: Act) -> None:
        self._workspace, self._act, self._choosing = workspace, act, False
        offered = [NO_SCENARIO, *workspace.launcher.scenario_names(workspace.simulation)]
        names = list(dict.fromkeys([*offered, self._running()]))
        with box("scenario").set_visibility(len(names) > 1):
            self._select = named(ui.select(names, value=self._running()), "Scenario")
            self._title, self._fault = hint(), alert()
        self._select.on_value_change(self._on_choice)
        with ui.dialog() as self._dialog, box("card question"):
            self._question = text("", "p")
            with box("actions"):
                button("Start over", None, lambda: self._dialog.submit(True), main=True)
                button("Keep this mission", None, lambda: self._dialog.submit(False))

    def show(self) -> None:
        scenario = self._workspace.scenario
        self._title.text = scenario.title if scenario else ""
        if not self._choosing:
            self._select.value = self._running()

    def _running(self) -> str:
        return self._workspace.scenario.source if self._workspace.scenario else NO_SCENARIO

    def _on_choice(self) -> Awaitable[None] | None:
        """No frame may put the running scenario back before `_choose` begins."""
        if (name := self._select.value) == self._running():
            return None
        self._choosing, self._fault.text = True, ""
        return self._choose(name)

    async def _choose(self, name: str) -> None:
        workspace = self._workspace
        try:
            chosen = await workspace.checked_scenario(None if name == NO_SCENARIO else name)
            self._question.text = (
                f"This starts a new mission, and discards the {workspace.steps:,} steps so far."
            )
            if not workspace.steps or await self._dialog:
                await workspace.follow(*chosen)
        except words.FAILURES as error:
            self._fault.text = words.sentence(error)
        finally:
            self._choosing = False
        await self._act()
