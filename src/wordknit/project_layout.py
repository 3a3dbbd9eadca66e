"""The names of what a project keeps in its folder."""

VERSIONS = "versions"
CHECKPOINTS = "unfinished"
MODEL_COPY = "encoder"  # of the current encoder, for `transformers`
EXTRACTED = "extracted"  # the graph that `train` makes when it is given none
REPORT = "report.html"
SCRATCH = ".shared"  # a file that the processes of one run pass on
LOCK = ".lock"

#: Folders that are written in place, so that a killed writer may leave drafts in them.
WRITTEN_IN_PLACE = (MODEL_COPY, EXTRACTED, "controls", "controls.unfinished", "comparisons/*")
#: Patterns of all that a project may write or remove. Format 1 had `tasks` and `*.unfinished`.
PROJECT_ENTRIES = (
    *(VERSIONS, CHECKPOINTS, REPORT, SCRATCH, LOCK, "tasks", "*.unfinished"),
    *(pattern.partition("/")[0] for pattern in WRITTEN_IN_PLACE),
)
