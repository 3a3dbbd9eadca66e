"""Where work runs: devices, threads and processes, and the time and memory that it may take."""
