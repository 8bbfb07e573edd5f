"""Browser play for any game: a lobby, a session, its JSON API, and the page."""
