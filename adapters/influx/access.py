"""How an InfluxDB is told who asks, and whose certificate is trusted."""

from base64 import b64encode
from dataclasses import dataclass, field

from adapters.errors import InputError
from adapters.site import InfluxSection, secret


@dataclass(frozen=True)
class Access:
    headers: dict[str, str] = field(repr=False)
    authority: str | None
    password: str | None = field(repr=False)

    @staticmethod
    def of(settings: InfluxSection) -> "Access":
        token, headers = secret(settings.token_env, settings.token_file), {}
        password = secret(settings.password_env, settings.password_file) or token
        if token and settings.bucket:
            headers["Authorization"] = f"Token {token}"
        elif password:
            pair = f"{settings.username or 'deformon'}:{password}"
            headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        if settings.ca_file and not settings.ca_file.is_file():
            raise InputError(f"influx, ca_file: there is no file {settings.ca_file}")
        return Access(headers, str(settings.ca_file) if settings.ca_file else None, password)

    def hidden(self, text: str) -> str:
        """What a server said, fit for a message."""
        return (text.replace(self.password, "***") if self.password else text)[:300]
