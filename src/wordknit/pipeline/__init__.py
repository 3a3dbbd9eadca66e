"""`wordknit train`: check everything, then run the stages that are needed, in order."""
