"""Settings files: plain YAML, or a ROS parameter file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from appearance_loc.errors import InputError
from appearance_loc.settings import GROUPS, setting_named
from appearance_loc.settings.foreign import ROS_OWN, is_foreign

MAX_FILE_BYTES = 1 << 20
MAX_ENTRIES = 10_000
ROS_SECTION = "ros__parameters"
WILDCARDS = ("**", "*")
OWN_NODES = (*WILDCARDS, "mapping", "localization", "amcl")

Entry = tuple[tuple[str, ...], yaml.Node]


def read_settings_file(path: Path) -> dict[str, Any]:
    """The checked values in the file, by flat name. A node's own section overrides a wildcard."""
    general: dict[str, Any] = {}
    specific: dict[str, Any] = {}
    for section, name, node in _own_entries(list(_entries(_parsed(path), path))):
        values = general if section in WILDCARDS else specific
        try:
            value = setting_named(name).checked(_plain(node))
            if values.setdefault(name, value) != value:
                raise InputError(f"{name} was already set to {values[name]!r}")
        except InputError as error:
            raise InputError(f"{path}, line {node.start_mark.line + 1}: {error}") from None
    return general | specific


def _parsed(path: Path) -> yaml.Node | None:
    """YAML's syntax tree. Unlike loaded values, it keeps line numbers and repeated keys."""
    with path.open("rb") as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path} is no settings file: it is larger than {MAX_FILE_BYTES} bytes")
    try:
        # Text copied from a web page has no-break spaces, which YAML takes for letters.
        root = yaml.compose(text.replace("\u00a0".encode(), b" "), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; use spaces in place of tabs" if r"'\t'" in str(error.problem) else ""
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not YAML text; save it as UTF-8") from None
    if root is not None and not isinstance(root, yaml.MappingNode) and _plain(root) is not None:
        raise InputError(f"{path} must hold lines of the form 'name: value'")
    return root


def _entries(root: yaml.Node | None, path: Path) -> Iterator[Entry]:
    """Each value in the order of the file, with the keys that lead to it."""
    pending: list[Entry] = [((), root)] if isinstance(root, yaml.MappingNode) else []
    # Counted, because YAML's aliases can make a small file endless.
    for _ in range(MAX_ENTRIES):
        if not pending:
            return
        keys, node = pending.pop()
        if not isinstance(node, yaml.MappingNode):
            yield keys, node
            continue
        for key, value in reversed(node.value):
            name = str(_plain(key))
            pending.append((keys if name == "<<" else (*keys, name), value))
    raise InputError(f"{path} is no settings file: it has over {MAX_ENTRIES} entries")


def _own_entries(entries: list[Entry]) -> Iterator[tuple[str, str, yaml.Node]]:
    """The node's name, flat name and value of each entry that is not meant for someone else."""
    nodes = {_node_name(keys) for keys, _ in entries if ROS_SECTION in keys}
    ours = nodes.intersection(OWN_NODES) or nodes
    for keys, value in entries:
        section = ""
        if ROS_SECTION in keys:
            section, keys = _node_name(keys), keys[keys.index(ROS_SECTION) + 1 :]
        elif len(keys) > 1 and keys[0] in GROUPS:
            keys = keys[1:]
        name = ".".join(keys)
        if (section and section not in ours) or (section == "amcl" and is_foreign(name)):
            continue
        if name and not name.startswith(ROS_OWN):
            yield section, name, value


def _node_name(keys: tuple[str, ...]) -> str:
    return "/".join(keys[: keys.index(ROS_SECTION)]).rpartition("/")[2]


def _plain(node: yaml.Node) -> Any:
    """Text, a list of texts, or None. Each setting knows its type better than YAML can guess it."""
    if isinstance(node, yaml.SequenceNode):
        return [item.value if isinstance(item, yaml.ScalarNode) else None for item in node.value]
    if not isinstance(node, yaml.ScalarNode) or node.tag.endswith(":null"):
        return None
    return node.value
