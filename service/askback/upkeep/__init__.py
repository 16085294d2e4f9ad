"""Work that is done on a schedule, by whichever server or worker gets to it."""
