"""What the tests of both web pages ask of a browser's page."""

PHONE = {"width": 390, "height": 844}

_LAYOUT_FAULTS = """() => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  const faults = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[A-Za-z0-9.]{1,24}/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      if (boxes.some((box) => box.top !== boxes[0].top)) faults.push(`${word} is broken`);
      if (boxes.some((box) => box.right > innerWidth)) faults.push(`${word} is out of view`);
    }
  }
  const isWide = document.documentElement.scrollWidth > innerWidth;
  return isWide ? [...faults, "the page scrolls sideways"] : faults;
}"""


def layout_faults(page):
    """Return the words that are broken over two lines, or lie beyond the window's edge."""
    return page.evaluate(_LAYOUT_FAULTS)
