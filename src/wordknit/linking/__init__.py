"""Entity linking. `Linker.link` runs `mentions`, `candidates` and `disambiguation` in turn."""
