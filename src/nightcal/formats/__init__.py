"""Values as logs spell them: times, and System One JSON. Shared by runs and by file loading."""
