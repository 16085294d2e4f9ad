"""Draws what the routes answer, one module for each subject."""
