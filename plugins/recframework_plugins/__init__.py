"""The built-in recommenders and extractors. Each imports only `recframework.sdk` from us."""
