# This leaves out the largest copies, which take most of the time.
export EXTRA_SERVE=--max-memory=160MiB
