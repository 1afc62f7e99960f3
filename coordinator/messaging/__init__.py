"""Messages on their way: mailboxes, outboxes, the ledger, and the media."""
