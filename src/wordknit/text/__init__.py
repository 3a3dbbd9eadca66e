"""Words, sentences and scripts, for English and unsegmented Chinese."""
