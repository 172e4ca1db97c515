"""The download stage: it leases hosts, fetches their URLs politely, and stores the responses."""
