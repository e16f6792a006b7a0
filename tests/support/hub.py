"""A stand-in for the model hub, on loopback."""

import hashlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from warmchat.models.catalogue import Entry, RemoteFile


class Hub(ThreadingHTTPServer):
    """Serves one file, whatever is asked for."""

    def __init__(self, data):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.data, self.status, self.breaks_at, self.starts = data, 200, None, []
        file = RemoteFile("model.gguf", len(data), hashlib.sha256(data).hexdigest())
        self.entry = Entry("model", "The Model", "", "maker/model", "main", (file,), file.name, offered=True)
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def address(self, repository, name, revision):
        return f"http://127.0.0.1:{self.server_port}/{repository}/resolve/{revision}/{name}"

    def handle_error(self, *_):
        """A cancelled download hangs up."""

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.starts.append(start)
        self.send_response(206 if start and hub.status == 200 else hub.status)
        self.send_header("Content-Length", len(hub.data) - start)
        self.end_headers()
        self.wfile.write(hub.data[start : hub.breaks_at])

    def log_message(self, *_):
        pass
