"""Self-contained HTML pages, with every name escaped."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def write_page(path: Path, template: str, **values: Any) -> None:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["jpeg"] = lambda content: "data:image/jpeg;base64," + b64encode(content).decode()
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    page = environment.get_template(template).render(**values)
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
