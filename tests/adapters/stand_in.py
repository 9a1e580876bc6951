"""A local HTTP server that answers as it is told, for what a real InfluxDB or chat service cannot be made to do."""

import gzip
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        text = (gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body).decode()
        status, headers = self.server.answer(text)
        self.server.requests.append((self.path, self.headers, text, status))
        self.send_response(status)
        headers = {"Content-Type": "application/json"} | headers
        reply = headers.pop("body", "").encode()
        for name, value in (headers | {"Content-Length": str(len(reply))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, answer=lambda text: (204, {})):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.address = answer, [], f"127.0.0.1:{self.server_port}"
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def accepted(self):
        return [text for _, _, text, status in self.requests if status < 300]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
