"""One HTML page of what a project has learned. A package `report` would hide `wk.report`."""
