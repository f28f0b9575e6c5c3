"""Who can use the console."""

from flask import request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user

from app.lab import accounts
from app.lab.guards import User
from app.lab.pages.sign_in import chosen_password
from app.lab.web import ID, console, done, found, public_url, show
from app.store import rows
from app.store.accounts import all_accounts
from app.store.connection import transaction
from app.store.models import AccountRow
from auditory.errors import EarbenchError


@console.get("/team")
def team() -> str:
    return show("team", accounts=all_accounts(), invitation=session.pop("invitation", None))


@console.post("/team")
def invite() -> ResponseReturnValue:
    name = request.form["name"]
    link = public_url(url_for(".welcome", token=accounts.invite(name)))
    session["invitation"] = {"name": name, "link": link}
    return done("", ".team")


@console.post(f"/team/<{ID}:account_id>/remove")
def remove_account(account_id: int) -> ResponseReturnValue:
    account = found(AccountRow, account_id)
    if account.id == current_user.account.id:
        raise EarbenchError("You cannot remove your own account. A colleague can.")
    with transaction():
        rows.remove(account)
    return done(f"{account.name} can no longer sign in.", ".team")


@console.post("/team/password")
def change_password() -> ResponseReturnValue:
    account = accounts.authenticate(current_user.account.name, request.form["old"], str(request.remote_addr))
    accounts.set_password(account, chosen_password())
    login_user(User(account))
    return done("Your password is changed, and your other browsers are signed out.", ".team")
