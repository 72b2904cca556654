"""The public names and flags of today's code, as JSON: `python -m tests.released.interface`."""

import inspect
import json

import typer
from typer.main import get_command

import epic
from epic.cli.main import app


def interface():
    found = {}
    for name, command in get_command(app).commands.items():
        options = (
            one for one in command.get_params(typer.Context(command)) if one.param_type_name == "option"
        )
        found[f"epic {name}"] = sorted(flag for one in options for flag in (*one.opts, *one.secondary_opts))
    for name in epic.__all__:
        value = getattr(epic, name)
        parameters = inspect.signature(value).parameters if inspect.isfunction(value) else ()
        found[name] = [*parameters, *getattr(value, "__dataclass_fields__", ())]
    return found


if __name__ == "__main__":
    print("{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in interface().items()) + "\n}")
