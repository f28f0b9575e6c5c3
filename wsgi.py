"""The entry point for any WSGI server."""

from app.factory import create_app

application = create_app()
