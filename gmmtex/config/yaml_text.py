"""YAML with every value kept as typed, so that `007` and `no` can be names and `1e-6` a number."""

from typing import Any

import yaml

from gmmtex.errors import InputError
from gmmtex.limits import CONFIG_BYTES, CONFIG_DEPTH, CONFIG_VALUES

TAG = "tag:yaml.org,2002:"
PLAIN_TAGS = {
    TAG + tag for tag in ("str", "int", "float", "bool", "null", "timestamp", "merge", "seq", "map")
}
TOO_DEEP = f"it nests deeper than {CONFIG_DEPTH} levels; a config needs three"


def parse_yaml(content: bytes | str) -> Any:
    """Nested dicts and lists of strings. A key without a value, or with `null`, gives None."""
    if len(content) > CONFIG_BYTES:
        raise InputError(f"it is larger than {CONFIG_BYTES // 1024} KB; check that it is the right file")
    try:
        # Text pasted from a web page has no-break spaces, which YAML would take for letters.
        text = yaml.reader.Reader(content).buffer.rstrip("\0").replace("\N{NO-BREAK SPACE}", " ")
        root = yaml.compose(text, yaml.SafeLoader)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.context or ''} {error.problem}".strip()
        advice = "Indent with spaces, close brackets, and put text with special signs in 'single quotes'"
        raise InputError(f"line {line} is not valid YAML ({problem}). {advice}") from None
    except yaml.YAMLError:
        raise InputError("it is not plain UTF-8 text; save it as UTF-8") from None
    return None if root is None else _Reader().value(root, 0)


class _Reader:
    values_read = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self.values_read += 1  # an alias counts each time it is used
        if self.values_read > CONFIG_VALUES:
            raise InputError(f"it expands to more than {CONFIG_VALUES:,} values; use fewer aliases")
        if depth > CONFIG_DEPTH:
            raise InputError(TOO_DEEP)
        if node.tag not in PLAIN_TAGS:
            raise InputError(f"line {node.start_mark.line + 1} has the tag {node.tag}; remove it")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        if getattr(node, "style", None) == '"' and min(node.value, default=" ") < " ":
            line = node.start_mark.line + 1
            raise InputError(f"line {line} has a backslash in double quotes; use 'single quotes'")
        return node.value

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise InputError(f"line {line} has a list or mapping where a key belongs; give a name")
            if key in lines:
                raise InputError(
                    f"the key {key!r} is on line {lines[key]} and again on line {line}; keep one"
                )
            lines[key] = line
            value = self.value(value_node, depth + 1)
            if key_node.tag != TAG + "merge":
                is_home = (key, value) == ("path", "~")
                own[key] = None if value_node.tag == TAG + "null" and not is_home else value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise InputError(f"line {line} merges something other than a mapping; remove it")
                merged = source | merged
        return merged | own
