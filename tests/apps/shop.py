"""A server-rendered shop with a login. The template is read once, so edits require a restart."""

import os
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

CHECKOUT = Path("checkout.html").read_text(encoding="utf-8")
STYLE = Path("shop.css").read_text(encoding="utf-8")
TOKEN = "c0ffee5e5510n70ken"
LOGIN = """<h1>Sign in</h1><form method="post" action="/login"><p><label>Email <input name="email"></label>
<p><label>Password <input name="password" type="password"></label><p><button>Sign in</button></form>"""


class ShopHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/shop.css":
            self.write_response(200, STYLE, content_type="text/css")
        elif self.path == "/login":
            self.send_page(LOGIN)
        elif TOKEN in self.headers.get("Cookie", ""):
            self.send_page(CHECKOUT.replace("{token}", TOKEN))
        else:
            self.write_response(302, Location="/login")

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if form.get("password") == "correct horse&battery":
            self.write_response(303, Location="/checkout", **{"Set-Cookie": f"session={TOKEN}"})
        else:
            self.send_page(f"<h1>Wrong password {escape(form.get('password', ''))}</h1>")

    def send_page(self, body):
        head = '<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="/shop.css">'
        self.write_response(200, f'<!doctype html><html lang="en-AU"><title>Shop</title>{head}{body}')

    def write_response(self, status, body="", content_type="text/html", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Cache-Control": "max-age=3600", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


Path(".broker/server.pid").write_text(str(os.getpid()))
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), ShopHandler).serve_forever()
