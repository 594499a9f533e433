"""Timings against plain PyG (`make benchmark`), and the studies in the docs (`make figures`)."""
