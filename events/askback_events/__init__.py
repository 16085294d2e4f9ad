"""The log: event types, traces, the append-only store, the vault and the Merkle tree."""
