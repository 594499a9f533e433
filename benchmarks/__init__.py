"""Timings against plain PyG (`make benchmark`), and the studies behind the docs (`make figures`)."""
