"""Signing in and out, and the one-time links that set a password."""

from flask import redirect, request, session
from flask.typing import ResponseReturnValue
from flask_login import login_user

from app.lab import accounts
from app.lab.guards import User
from app.lab.web import console, console_path, done, show
from app.store.accounts import first_account_token
from auditory.errors import EarbenchError


@console.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return show("sign_in", is_new=bool(first_account_token()))
    form = request.form
    login_user(User(accounts.authenticate(form["name"], form["password"], str(request.remote_addr))))
    return redirect(console_path(request.args.get("next")), 303)


@console.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    session.clear()
    return done("", "station.page" if "to_station" in request.form else ".sign_in")


@console.route("/welcome/<token>", methods=["GET", "POST"])
def welcome(token: str) -> ResponseReturnValue:
    account = accounts.invited(token)
    if not (account or accounts.is_first_account_token(token)):
        return show("sign_in", link_is_spent=True), 404
    if request.method != "POST":
        return show("welcome", account=account)
    if account:
        accounts.set_password(account, chosen_password())
    else:
        account = accounts.create_first(request.form["name"], chosen_password())
    login_user(User(account))
    return done("", ".live")


def chosen_password() -> str:
    if request.form["password"] != request.form["again"]:
        raise EarbenchError("The two passwords differ. Please type them again.")
    return request.form["password"]
