"""One shared radio channel, in microseconds, metres and joules."""
