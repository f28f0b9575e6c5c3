"""The entry point for any WSGI server."""

from app.factory import create_app
from app.store.in_use import mark_in_use

application = create_app()
mark_in_use()
