"""The command line, with a first checkpoint at once and not after two seconds."""

from wordknit import checkpoint
from wordknit.cli import main

if __name__ == "__main__":
    checkpoint._SHORTEST_WAIT = 0
    main()
