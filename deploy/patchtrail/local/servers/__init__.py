"""The real servers of the local stack: finding, fetching and running them."""
