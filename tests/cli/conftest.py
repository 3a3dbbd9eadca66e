import pytest
from click.testing import CliRunner

from wordknit.cli import main


@pytest.fixture
def wordknit():
    """Run the command line, and check its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
