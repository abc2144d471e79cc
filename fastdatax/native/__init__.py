"""The extensions built from native/."""
