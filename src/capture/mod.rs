//! Runs a program against a local endpoint, and captures what it sends.
