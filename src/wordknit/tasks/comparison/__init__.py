"""Whether the graph helps a task: an ablation against controls, judged by a paired bootstrap.

Start at `experiment`. `verdict` imports no heavy library, since the command and the report use it.
"""
