"""Self-contained HTML pages, with every name escaped."""

import re
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gmmtex.errors import counted
from gmmtex.report.tables import percent, percent_range


def write_page(path: Path, template: str, **values: Any) -> None:
    path.write_text(render(template, **values), encoding="utf-8", errors="backslashreplace")


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.optimized = False  # it costs more than one rendering saves
    environment.filters |= {
        "jpeg": _jpeg,
        "percent": percent,
        "percent_range": percent_range,
        "counted": counted,
        "name": _name,
        "yaml": _yaml,
    }
    return environment


def _jpeg(content: bytes) -> str:
    return "data:image/jpeg;base64," + b64encode(content).decode()


def _name(name: object) -> Markup:
    """A path or label that may break after its separators, and nowhere else."""
    return Markup("<wbr>").join(re.split(r"(?<=[/_])(?=.)", str(name)))


def _yaml(config: dict[str, Any]) -> str:
    return yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
