"""The access methods: when a radio may send, and what it sends. One file a standard."""
