"""The ways in: REST, the web page, the REST client, and the one module that touches a user's checkout."""
