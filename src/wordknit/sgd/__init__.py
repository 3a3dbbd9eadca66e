"""The one training loop over embedding tables, for words, entities and the linker."""
