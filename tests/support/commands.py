"""Running the command line in this process, which is far quicker than starting another."""

from click.testing import CliRunner

from wordknit.cli import main


def run_command(*arguments, status=0):
    """Return what it printed, or after a failure its error, having checked the exit status."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout
