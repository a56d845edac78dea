"""Every way the program starts: the command line, the one-process runner and Lambda."""
