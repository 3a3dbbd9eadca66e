"""Entity disambiguation: which of a name's candidates the text means."""
