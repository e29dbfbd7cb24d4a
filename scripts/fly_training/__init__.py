"""The steps that scripts/build_fly.py runs to make the shipped flies."""
