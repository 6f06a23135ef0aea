"""The measurements behind the figures in docs/. Run it with scripts/bench."""
