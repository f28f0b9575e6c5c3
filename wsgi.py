"""The entry point for any WSGI server, and for `flask db`."""

from app.factory import create_app

application = create_app()
