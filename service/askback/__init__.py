"""askback asks one question about what a coding agent shipped. This file stays empty so that the hook starts fast."""
