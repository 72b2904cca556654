"""The settings of `epic eval`."""

from typing import Any

from epic.core.settings import Count, Name, Settings, Share, option
from epic.models.spec import DEFAULT_MODEL, MODEL, ModelSpec
from epic.runs.settings import MAIN, ReplyTokens, RunSettings
from epic.tune.settings import JUDGE, TuneSettings

_OF_A_TRIAL = {"data", "label", "user", "metric", "rubric", "judge", "max_tokens", "seed"}
_FOR_EVERY_ENDPOINT = ("reasoning_effort", "param", "context")


class SeveralModels(Settings):
    """`--model` as the command offers it. The job's settings hold the first apart from the others."""

    model: tuple[Name, ...] = option((DEFAULT_MODEL,), "A model to score the prompts on.", "NAME")


class EvalSettings(RunSettings):
    data: str = option(
        "", "Your rows, as CSV, TSV, .xlsx, JSON or JSON Lines.", "FILE", file=True, checksummed=True
    )
    label: Name | None = option(None, "The column with the right answers.", "COLUMN")
    user: Name | None = option(None, "The user's message, for each PROMPT that has none.", "TEXT")
    metric: Name = option("exact", "What scores a reply against its label.", plugin="metric")
    rubric: Name | None = option(None, "For --metric judge: what a good reply is like.", "TEXT|FILE")
    judge: Name | None = option(
        None, "For --metric judge: the model that grades.", "NAME", shown="the first --model"
    )
    threshold: Share | None = option(
        None, "End with status 1 if any score is below this.", "SCORE", adjustable=True
    )
    limit: Count | None = option(None, "Only a seeded sample of this many rows.", shown="all")
    seen_rows: bool = option(False, "Also score the rows that a tuned PROMPT was trained or validated on.")
    max_tokens: ReplyTokens | None = option(None, "For each reply.", group=MODEL, shown="as in `epic tune`")
    prompts: tuple[str, ...] = option((), None, checksummed=True)
    """The prompts' files, in order."""
    prompt_names: tuple[str, ...] = option((), None, checksummed=True)
    """What the results call them, where that is not their files."""
    other_models: tuple[Name, ...] = option((), None)
    prompt_params: tuple[tuple[str, ...], ...] = option((), None)
    """For each prompt, the request fields that its file gives, such as its tools."""
    # A run with no search and no tasks has no use for these, so the command does not offer them.
    allowance: None = option(None, None)
    task: tuple[()] = option((), None)
    split: None = option(None, None)
    every: Count = option(1, None)

    @property
    def model_names(self) -> tuple[str, ...]:
        return (self.model, *self.other_models)

    def spec_for(self, name: str, params: tuple[str, ...]) -> ModelSpec:
        """Return the model called `name`, as it is asked for a prompt with these request fields."""
        spec = self.spec if name == self.model else self.model_named(name)
        described = {one.model for one in self.models}
        if not spec.embedded and not {name, self.model} & described:
            spec = spec.model_copy(update={key: getattr(self, key) for key in _FOR_EVERY_ENDPOINT})
        fields = {one.partition("=")[0]: one for one in (*params, *spec.param)}
        return spec.model_copy(update={"param": tuple(sorted(fields.values()))})

    def helpers(self) -> dict[str, ModelSpec]:
        """A model has one role for each set of request fields that it is asked with."""
        specs = (self.spec_for(name, own) for name in self.model_names for own in self.prompt_params or [()])
        others = [spec for spec in dict.fromkeys(specs) if dict(spec) != dict(self.spec)]
        roles = {f"{MAIN} {number}": spec for number, spec in enumerate(others, 2)}
        return roles | ({JUDGE: self.model_named(self.judge)} if self.judge else {})

    def role_of(self, spec: ModelSpec) -> str:
        return next(role for role, one in self.roles().items() if dict(one) == dict(spec))

    def for_trials(self, spec: ModelSpec | None = None) -> TuneSettings:
        """Return the settings with which a tuning would run a trial on this model, so that the two agree."""
        model: dict[str, Any] = spec.model_dump(include={"model", "param"}) if spec else {}
        return TuneSettings.parse(self.model_dump(include=_OF_A_TRIAL) | model)
