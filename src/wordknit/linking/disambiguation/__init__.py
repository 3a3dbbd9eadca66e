"""Entity disambiguation: which of its candidates a mention means."""
