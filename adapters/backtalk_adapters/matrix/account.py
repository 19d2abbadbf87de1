"""Signing in. Logins are rate limited and each makes a device, so one is kept for as long as it works."""

import logging
import shutil

from backtalk.errors import BacktalkError
from backtalk.events import Frozen
from backtalk_adapters.matrix.discovery import discover
from backtalk_adapters.matrix.folder import Folder
from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, UnavailableError
from backtalk_adapters.matrix.settings import MatrixSettings, server_of
from backtalk_adapters.matrix.state import localpart

log = logging.getLogger(__name__)

LOGIN_FILE = "login.json"


class Device(Frozen):
    user_id: str
    device_id: str

    def account_folder(self, root: Folder) -> Folder:
        return root.within(self.user_id)

    def folder(self, root: Folder) -> Folder:
        return self.account_folder(root).within(self.device_id)


class Login(Device):
    address: str
    user: str
    """As the operator typed it."""
    token: str
    """Empty if the operator supplies it."""


async def homeserver_address(settings: MatrixSettings, folder: Folder) -> str:
    if settings.homeserver:
        return str(settings.homeserver).rstrip("/")
    try:
        return await discover(server_of(settings.user))
    except UnavailableError:  # The domain's web site can be down while its homeserver is up.
        if (login := folder.load(LOGIN_FILE, Login)) and login.user == settings.user:
            return login.address
        raise


class Account:
    def __init__(self, settings: MatrixSettings, server: Homeserver, folder: Folder) -> None:
        self._settings = settings
        self._server = server
        self._folder = folder
        login = folder.load(LOGIN_FILE, Login)
        # A token must never go to another server than the one that gave it.
        is_ours = login and (login.address, login.user) == (server.address, settings.user)
        self._login = login if is_ours else None

    @property
    def has_worked(self) -> bool:
        return self._login is not None

    async def current_device(self) -> Device | None:
        """The device of the token at hand, or None if it takes a login. This changes nothing anywhere."""
        given = self._settings.token.get_secret_value()
        self._server.token = given or (self._login.token if self._login else "")
        if not self._server.token:
            return None
        try:
            me = await self._server.request_once("GET", "v3/account/whoami")
        except ApiError as refusal:
            if refusal.code not in ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN"):
                raise _no_entry(refusal) from None
            if given:
                raise BacktalkError(
                    "The homeserver does not accept BACKTALK_MATRIX_TOKEN: set a new one, or use a password."
                ) from None
            if not refusal.soft_logout:
                self._login = None  # The device is gone, and nobody would trust its id again.
            return None
        if not me.get("device_id"):
            raise BacktalkError(
                "BACKTALK_MATRIX_TOKEN has no device, which encryption needs: get one from an ordinary login."
            )
        user = self._settings.user
        if given and user and user.lower() not in (me["user_id"], localpart(me["user_id"])):
            raise BacktalkError(f"BACKTALK_MATRIX_TOKEN belongs to {me['user_id']}, and not to {user}.")
        return Device(user_id=me["user_id"], device_id=me["device_id"])

    async def sign_in(self) -> Device:
        """The caller holds the folder's lock."""
        self._server.renew_token = None
        before = self._login
        device = await self.current_device() or await self._log_in()
        if self._settings.token:
            self._remember(device, token="")
        else:
            self._server.renew_token = self._renew
            if before and before.token and before.device_id != device.device_id:
                log.warning("The device %s was signed out, so this is a new one.", before.device_id)
                shutil.rmtree(before.folder(self._folder).path, ignore_errors=True)
        return device

    async def _renew(self) -> None:
        await self._log_in()
        log.info("The access token had expired, and is renewed.")

    async def _log_in(self) -> Device:
        request = {
            "type": "m.login.password",
            "identifier": {"type": "m.id.user", "user": self._settings.user},
            "password": self._settings.password.get_secret_value(),
            "initial_device_display_name": "Backtalk",
        }
        if self._login and self._login.token:
            request["device_id"] = self._login.device_id
        try:
            answer = await self._server.log_in(request)
        except ApiError as refusal:
            raise _no_entry(refusal) from None
        if not answer.keys() >= {"user_id", "device_id", "access_token"}:
            raise self._server.impostor()
        device = Device(user_id=answer["user_id"], device_id=answer["device_id"])
        self._server.token = answer["access_token"]
        self._remember(device, self._server.token)
        return device

    def _remember(self, device: Device, token: str) -> None:
        self._login = Login(
            **device.model_dump(), address=self._server.address, user=self._settings.user, token=token
        )
        self._folder.save(LOGIN_FILE, self._login)


def _no_entry(refusal: ApiError) -> BacktalkError:
    if refusal.code == "M_FORBIDDEN":
        return BacktalkError(
            "The homeserver does not accept BACKTALK_MATRIX_USER with BACKTALK_MATRIX_PASSWORD."
        )
    if refusal.code.startswith("M_USER_"):
        return BacktalkError(f"The homeserver has shut the bot's account ({refusal.code}): ask its admin.")
    return BacktalkError(
        f"The homeserver refused the login ({refusal.code or refusal.status}): check"
        " BACKTALK_MATRIX_HOMESERVER, or set BACKTALK_MATRIX_TOKEN if it takes no passwords."
    )
