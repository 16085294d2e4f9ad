"""Proofs, looks and erasure: what lets a reviewer check the log, and a person leave it."""
