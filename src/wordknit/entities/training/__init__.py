"""Training entity vectors. `pipeline` is a whole run, and `updating` adds to a trained one."""
