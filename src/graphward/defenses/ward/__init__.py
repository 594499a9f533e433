"""Ward: find what was planted, train without it, and keep it out of later inputs."""
