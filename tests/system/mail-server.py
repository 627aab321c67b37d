#!/usr/bin/python3
"""Debian's aiosmtpd, keeping what it gets in a folder.

FOLDER/port appears once it listens. Each mail becomes N.eml, as it came, and N.json, as Python's
own parser reads it. A recipient whose name begins with `unknown` is refused for good.
"""

import argparse
import asyncio
import email
import email.policy
import importlib
import json
import ssl
from pathlib import Path
from typing import Any

# Only the system's Python has it, so the type checker's cannot import it.
smtp: Any = importlib.import_module("aiosmtpd.smtp")


class Keeper:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    async def handle_RCPT(self, _server: Any, _session: Any, envelope: Any, to: str, _: Any) -> str:
        if to.startswith("unknown"):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(to)
        return "250 OK"

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        parts = {part.get_content_type(): part for part in mail.walk()}
        summary = {
            "sender": envelope.mail_from,
            "recipients": envelope.rcpt_tos,
            "tls": server.transport.get_extra_info("ssl_object") is not None,
            "logged_in": bool(session.authenticated),
            "headers": {name.lower(): str(value) for name, value in mail.items()},
            "text": parts["text/plain"].get_content(),
            "html": parts["text/html"].get_content() if "text/html" in parts else None,
        }
        stem = self.folder / str(len(list(self.folder.glob("*.eml"))) + 1)
        stem.with_suffix(".eml").write_bytes(envelope.content)
        publish(stem.with_suffix(".json"), json.dumps(summary))
        return "250 OK"


def publish(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.rename(path)


async def serve(args: argparse.Namespace) -> None:
    tls = None
    if args.tls:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(args.certificate)

    def authenticate(_server: Any, _session: Any, _envelope: Any, _how: str, login: Any) -> Any:
        given = f"{login.login.decode()}:{login.password.decode()}"
        return smtp.AuthResult(success=given == args.auth, handled=False)

    def session() -> Any:
        return smtp.SMTP(
            Keeper(args.folder),
            hostname="localhost",
            tls_context=tls if args.tls == "starttls" else None,
            require_starttls=args.tls == "starttls",
            authenticator=authenticate,
            auth_required=bool(args.auth),
            # It does not count implicit TLS as TLS.
            auth_require_tls=args.tls != "implicit",
        )

    server = await asyncio.get_running_loop().create_server(
        session, args.host, args.port, ssl=tls if args.tls == "implicit" else None
    )
    publish(args.folder / "port", str(server.sockets[0].getsockname()[1]))
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tls", choices=["starttls", "implicit"])
    parser.add_argument("--certificate", help="a PEM file with the key and the certificate")
    parser.add_argument("--auth", metavar="USER:PASSWORD")
    asyncio.run(serve(parser.parse_args()))
