"""One package per service on the route, and in `shared` what they have in common."""
