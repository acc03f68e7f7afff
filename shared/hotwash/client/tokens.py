"""Calls on tokens. They need an admin's."""

from hotwash.client.connection import Connection, route
from hotwash.schemas.tokens import AccessRole, IssuedToken, Token


class TokenCalls(Connection):
    def issue_token(
        self, name: str, role: AccessRole, expires_in_days: float | None = None
    ) -> IssuedToken:
        body = {"name": name, "role": role, "expires_in_days": expires_in_days}
        return self._call(IssuedToken, "POST", route("tokens"), json=body)

    def tokens(self) -> list[Token]:
        return self._call(list[Token], "GET", route("tokens"))

    def revoke_token(self, name: str) -> None:
        self.request("DELETE", route("tokens", name))

    def sign_in_link(self, name: str) -> str:
        """A link that opens the console once, as the holder of the named token."""
        return self.url + self.request("POST", route("tokens", name, "sign-in")).json()["path"]
