"""Turns declared settings into a command's options."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar, get_args, get_origin

import typer
from typer.core import TyperCommand
from typer.main import get_command

if TYPE_CHECKING:
    from epic.core.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])
_COMMON = "Common options"
_LAST = ("Choosing tasks", "Model", "Cost")


class SettingsCommand(TyperCommand):
    """A command with options for settings. They are imported when it is used, so `epic --help` is quick."""

    sources: ClassVar[Sequence[str]] = ()
    only_adjustable: ClassVar = False

    @cached_property
    def kinds(self) -> list["type[Settings]"]:
        named = (resolve_name(source) for source in self.sources)
        return [kind for one in named for kind in getattr(one, "SETTINGS", [one])]

    @cached_property
    def _settings(self) -> list[Any]:
        def holder() -> None: ...

        declared: dict[str, list[type[Settings]]] = {}
        for kind in self.kinds:
            for name, one in kind.OPTIONS.items():
                if one.help and (one.adjustable or one.secret or not self.only_adjustable):
                    declared.setdefault(name, []).append(kind)
        parameters = [_parameter(name, kinds) for name, kinds in declared.items()]
        holder.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        holder.__annotations__ = {one.name: one.annotation for one in parameters}
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command()(holder)
        return get_command(app).params

    def get_params(self, ctx: Any) -> list[Any]:
        return [*self._settings, *super().get_params(ctx)]

    def invoke(self, ctx: Any) -> Any:
        values = {one.name: ctx.params.pop(one.name) for one in self._settings}
        ctx.meta["settings"] = {name: value for name, value in values.items() if value not in (None, (), [])}
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], _COMMON: []}
        for one in self.get_params(ctx):
            group = "Arguments" if one.param_type_name == "argument" else one.rich_help_panel or _COMMON
            groups.setdefault(group, []).append(one.get_help_record(ctx))
        for group in sorted(filter(groups.get, groups), key=lambda group: group in _LAST):
            with formatter.section(group):
                formatter.write_dl(groups[group])


def with_settings(*sources: str, only_adjustable: bool = False) -> Callable[[F], F]:
    """Give a command the options of these jobs or classes of settings, each named as `module:name`."""

    def mark(command: F) -> F:
        own = {"sources": sources, "only_adjustable": only_adjustable}
        command.cls = type("Command", (SettingsCommand,), own)  # type: ignore[attr-defined]
        return command

    return mark


def given(context: typer.Context) -> dict[str, Any]:
    """The settings named on the command line, as text that is yet to be checked."""
    return dict(context.meta["settings"])


def _parameter(name: str, kinds: Sequence["type[Settings]"]) -> inspect.Parameter:
    """The option for one setting. If a command's jobs take different plug-ins for it, help shows each."""
    declared, kind = kinds[0].OPTIONS[name], kinds[0].value_type(name)
    by_plugin = {one.OPTIONS[name].plugin: one for one in kinds} if declared.plugin else {"": kinds[0]}
    text = " ".join(_help(name, one) for one in by_plugin.values())
    dashed, repeated = name.replace("_", "-"), get_origin(kind) in (tuple, dict)
    names = [f"--{dashed}/--no-{dashed}" if kind is bool else f"--{dashed}"]
    metavar = (
        None
        if kind is bool
        else declared.metavar or "|".join(_choices(kind)) or ("NAME" if declared.plugin else "N")
    )
    shown = typer.Option(
        *names, help=text, metavar=metavar, show_default=False, rich_help_panel=declared.group
    )
    typed: Any = bool if kind is bool else list[str] if repeated else str
    annotation = Annotated[typed | None, shown]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _help(name: str, kind: "type[Settings]") -> str:
    declared, default = kind.OPTIONS[name], kind.model_fields[name].default
    if get_origin(kind.value_type(name)) in (tuple, dict):
        return f"{declared.help} May be repeated."
    shown = declared.shown or ("on" if default is True else "" if default in (None, "") else default)
    text = str(declared.help)
    if declared.plugin:
        from epic.core.registry import known_names

        text += f" One of {', '.join(known_names(declared.plugin))}, or MODULE:NAME."
    return f"{text} [default: {shown}]" if shown != "" and shown is not False else text


def _choices(kind: Any) -> Sequence[str]:
    if get_origin(kind) is tuple:
        return _choices(get_args(kind)[0])
    return get_args(kind) if get_origin(kind) is Literal else ()
