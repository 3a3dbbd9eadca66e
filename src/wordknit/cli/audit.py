"""The linker's audit, as the closing summary shows it."""

from collections.abc import Mapping
from typing import Any

from wordknit.cli.output import labelled, link_target, show
from wordknit.progress import counted

_SHOWN = 8
_SHOWN_AMBIGUOUS = 3


def show_audit(audit: Mapping[str, Any]) -> None:
    show(
        f"  {counted(audit['links'], 'link')} in {counted(audit['documents'], 'document')}: "
        f"{audit['sentences_with_a_link']:.0%} of the sentences have one, "
        f"and {audit['entities_seen']:.0%} of the entities occur"
    )
    _show_links("most frequent", audit["frequent"])
    for name in audit["ambiguous"][:_SHOWN_AMBIGUOUS]:
        show(f"  ambiguous      {name['text']}: {' | '.join(map(_candidate, name['entities']))}")
    _show_links("left out", audit["left_out"])
    if audit["left_out"]:
        show("  In a file for --overrides, a line NAME blocks a name and NAME = ENTITY links it.")


def _show_links(title: str, links: list[Mapping[str, Any]]) -> None:
    if links:
        show(f"  {title:<15}{' | '.join(map(_counted_link, links[:_SHOWN]))}")


def _candidate(entry: Mapping[str, Any]) -> str:
    return f"{labelled(entry['entity'], entry['name'])} {entry['count']:,}"


def _counted_link(link: Mapping[str, Any]) -> str:
    target = link_target(link["text"], link["name"])
    return f"{' '.join(link['text'].split())}{target} {link['count']:,}"
