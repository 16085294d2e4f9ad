"""What takes a command more than one call: waiting, following and talking to the person."""
