"""What people read, built from the published tables alone."""
