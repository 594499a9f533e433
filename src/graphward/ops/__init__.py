"""The fast path: sparse products, feature tables, message blocks and neighbourhoods."""
