"""Reading what a notebook would show of a result."""

from xml.etree.ElementTree import fromstring


def shown(result):
    """The HTML is well-formed XML too, so any stray markup fails here or shows as an element."""
    return fromstring(result._repr_html_())


def shown_text(result):
    return "".join(shown(result).itertext())


def shown_rows(result):
    return [["".join(cell.itertext()) for cell in row] for row in shown(result).iter("tr")]
