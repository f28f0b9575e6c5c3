"""Accounts, passwords, one-time links, and the limit on guessing."""

import hashlib
import secrets
from datetime import timedelta

from werkzeug.security import check_password_hash, generate_password_hash

from app.store import accounts, rows
from app.store.connection import transaction
from app.store.models import AccountRow, now
from app.store.studies import new_token
from auditory.errors import EarbenchError

MIN_PASSWORD_CHARACTERS, MAX_PASSWORD_CHARACTERS = 10, 500
MAX_NAME_CHARACTERS = 80
INVITATION_LASTS = timedelta(days=7)
ATTEMPT_WINDOW = timedelta(minutes=10)
# The second is higher, so that one computer cannot lock a colleague out.
_TRIES_PER_ADDRESS, _TRIES_PER_NAME = 10, 30


class TooManyAttemptsError(EarbenchError):
    """Something open to all has been tried too often."""


def count_attempt(key: str, *, limit: int) -> None:
    """Counted before the attempt is judged, so that many at once gain nothing."""
    with transaction():
        if accounts.note_attempt(_hashed(key), ATTEMPT_WINDOW) > limit:
            raise TooManyAttemptsError("There have been too many tries. Please wait ten minutes.")


def authenticate(name: str, password: str, address: str) -> AccountRow:
    name = _plain(name)
    keys = {f"address {address}": _TRIES_PER_ADDRESS, f"name {name}": _TRIES_PER_NAME}
    for key, limit in keys.items():
        count_attempt(key, limit=limit)
    account = accounts.find_account(name=name)
    if not (account and account.password_hash):
        generate_password_hash(password)  # an unknown name takes as long as a wrong password
    elif check_password_hash(account.password_hash, password):
        with transaction():
            accounts.forget_attempts(*map(_hashed, keys))
        return account
    raise EarbenchError("That name and password do not match.")


def is_first_account_token(token: str) -> bool:
    first = accounts.first_account_token()
    return first is not None and secrets.compare_digest(first.encode(), token.encode())


def create_first(name: str, password: str) -> AccountRow:
    account = AccountRow(name=_new_name(name), password_hash=_password_hash(password), key=new_token())
    with transaction():
        if not accounts.use_first_account_token():
            raise EarbenchError("The first account has been made already. Please sign in.")
        return rows.add(account)


def invite(name: str) -> str:
    """Returns the token of the link with which the colleague chooses a password."""
    with transaction():
        account = rows.add(AccountRow(name=_new_name(name), key=new_token()))
    return reset(account)


def reset(account: AccountRow) -> str:
    """The old password stops working. Returns the token of the link that sets a new one."""
    token = new_token()
    with transaction():
        account.password_hash, account.key = None, new_token()
        account.invitation, account.invited_at = _hashed(token), now()
        accounts.forget_attempts(_hashed(f"name {account.name}"))
    return token


def invited(token: str) -> AccountRow | None:
    account = accounts.find_account(invitation=_hashed(token))
    return (
        account if account and account.invited_at and now() - account.invited_at < INVITATION_LASTS else None
    )


def set_password(account: AccountRow, password: str) -> None:
    """Signs the account out everywhere."""
    password_hash = _password_hash(password)
    with transaction():
        account.password_hash, account.key, account.invitation = password_hash, new_token(), None


def named(name: str) -> AccountRow:
    if account := accounts.find_account(name=_plain(name)):
        return account
    known = ", ".join(account.name for account in accounts.all_accounts())
    hint = (
        f"The accounts are: {known}." if known else "`earbench serve` prints the link that makes the first."
    )
    raise EarbenchError(f"There is no account named {name!r}. {hint}")


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def _new_name(name: str) -> str:
    name = _plain(name)
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        raise EarbenchError(f"A name has 1 to {MAX_NAME_CHARACTERS} characters.")
    if accounts.find_account(name=name):
        raise EarbenchError(f"There is already an account named {name}.")
    return name


def _password_hash(password: str) -> str:
    if not MIN_PASSWORD_CHARACTERS <= len(password) <= MAX_PASSWORD_CHARACTERS:
        raise EarbenchError(
            f"A password has {MIN_PASSWORD_CHARACTERS} to {MAX_PASSWORD_CHARACTERS} characters. "
            "A few words in a row make a good one."
        )
    return generate_password_hash(password)


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
