"""A scripted HTTP server, for replies that only InfluxDB 2 and 3 give, and as a webhook."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockHttp:
    """`answer(path, body)` gives a status, and optionally a text and headers."""

    def __init__(self, answer=lambda path, body: (204,)):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                requests.append((self.path, dict(self.headers), body))
                self.reply(*answer(self.path, body))

            def reply(self, status, text="", headers=None):
                self.send_response(status)
                for name, value in {"Content-Length": len(text.encode()), **(headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
