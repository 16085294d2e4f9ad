"""Explains a probe, or a silence, from the log and the vault alone. It calls no model."""
