"""Questions about a selection or a build, each with its result and its report."""
