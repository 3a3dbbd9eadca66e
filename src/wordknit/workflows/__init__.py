"""What changes a project: each of these checks everything, makes a plan, and then commits."""
