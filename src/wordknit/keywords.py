"""Messages are written with the command line's flags. In Python, they name the keywords."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

#: The flags that take no value, and those whose keyword has another name.
SWITCHES = {
    *("allow-extracted", "curve", "dry-run", "force", "history", "int8", "new", "overwrite"),
    *("pretrained-arm", "redo", "underscores", "update"),
}
RENAMED = {"as": "kind", "from": "source", "in": "among", "type": "types"}
#: The commands that are functions of the package. The others are a project's methods.
FUNCTIONS = {"compare", "extract", "finetune", "inspect", "remove", "report", "train", "undo"}

_CHOICE = r"""--columns\ (?: (?:'[^']*'|"'")+ | [^\s=]+=\S+?(?=[.,]?(?:\s|$)) )"""
_PIECE = re.compile(
    rf"""(?<![\w/\\.-]) (?<!torchrun\ ) (?:
        (?P<quoted> '(?:[^'\\\n]|\\.)*' | "(?:[^"\\\n]|\\.)*" )  # the user's text stays as it is
      | `wordknit\ (?!serve|demo)(?P<command>\w+)(?P<arguments>[^`]*)`
      | (?P<choices> {_CHOICE} (?:\ {_CHOICE})* )
      | --set\ (?=\w+\.)
      | --(?P<chooser>device|forget|format|from|language|only|seed|task)\ (?!and\ |or\ )
        (?: cpu|cuda|onnx | [\w-]+(?:[.,][\w-]+)* (?=[.,;)]|$|\ --) )  # a value ends its clause
      | --(?P<flag>[a-z]\w*(?:-\w+)*) (?:\ (?=/|\w:\\|[A-Z]{{3}}))?  # before a path, or FILE
    )""",
    re.VERBOSE | re.MULTILINE,
)

_is_a_command = False  # of the whole process, so that a server's threads see it


@contextmanager
def naming_flags() -> Iterator[None]:
    global _is_a_command
    before, _is_a_command = _is_a_command, True
    try:
        yield
    finally:
        _is_a_command = before


def for_the_caller(message: str) -> str:
    """Unless a command is running, turn `add --overwrite` into `add overwrite=True`."""
    return message if _is_a_command else _PIECE.sub(_in_python, message)


def _in_python(piece: re.Match[str]) -> str:
    if command := piece["command"]:
        keywords = [_with_value(flag) for flag in re.findall(r"--\S+(?: \w\S*)?", piece[0][:-1])]
        call = f"({', '.join(['…', *keywords])})" if piece["arguments"] else ""
        return f"`{'wk' if command in FUNCTIONS else 'project'}.{command}{call}`"
    if piece["choices"]:
        pairs = (choice.partition("=")[::2] for choice in shlex.split(piece[0])[1::2])
        return f"columns={json.dumps(dict(pairs), ensure_ascii=False)}"
    if piece["chooser"] or piece["flag"]:
        return _with_value(piece[0])
    return piece["quoted"] or ""


def _with_value(words: str) -> str:
    flag, _, value = words.removeprefix("--").partition(" ")
    keyword = RENAMED.get(flag, flag).replace("-", "_")
    if flag in SWITCHES:
        return f"{keyword}=True"
    return f'{keyword}="{value}"' if value.islower() else f"{keyword}={value}"
