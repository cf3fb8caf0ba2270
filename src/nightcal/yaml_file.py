"""Reading a YAML file that a user wrote."""

from pathlib import Path
from typing import Any

import yaml

from nightcal.errors import UsageError


class _Loader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys, and silently drop the first."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"the key {key.value!r} is given twice", key.start_mark
                )
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else key)
        return node


def read_config(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise UsageError(
            f"Cannot read the config {path}: {error.strerror}. Name one with -c, or run `nightcal init`."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own text quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", None) or error
        raise UsageError(f"{path}{place} is not valid YAML: {problem}.") from None
