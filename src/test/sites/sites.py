"""Real servers on loopback for the gate's tests, in the current directory, until it is ended.

Arguments: the daemon's hosts file, and where nginx is. Their ports are written to ports.json.
"""

import base64
import ctypes
import gzip
import hashlib
import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SET_UP = """
key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
openssl req -x509 $key -subj /CN=sites -keyout ca.key -out ca.pem \
  -addext keyUsage=critical,keyCertSign
openssl req -x509 $key -subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
  -addext basicConstraints=CA:FALSE \
  -addext subjectAltName=DNS:api.test,DNS:other.test,DNS:*.wild.test,DNS:localhost,IP:127.0.0.1
mkdir www; echo hello >www/hello; head -c 3000000 /dev/urandom >www/large
git init -q work; echo cloned >work/file; git -C work add file
git -C work -c user.name=test -c user.email=test@test commit -qm first
git clone -q --bare work www/repository.git; git -C www/repository.git update-server-info
"""

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
  log_format short '$connection $host $request'; access_log access.log short;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:%(http)d; listen 127.0.0.1:%(https)d ssl;
    ssl_certificate site.pem; ssl_certificate_key site.key;
    root www; autoindex on; client_max_body_size 0;
    location /app/ {
      proxy_pass http://127.0.0.1:%(app)d; proxy_http_version 1.1; proxy_buffering off;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
    }
  }
}
"""

released = threading.Event()


def note(**fields):
    with open("seen.jsonl", "a") as log:
        log.write(json.dumps(fields) + "\n")


class Application(BaseHTTPRequestHandler):
    """Notes every request. The path's last part says how to answer."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Echo", self.headers.get("Authorization", ""))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = {"path": self.path, "headers": headers, "body": body.decode("latin-1")}
        note(**request)
        match self.path.rpartition("/")[2]:
            case "events":
                self.events()
            case "release":
                released.set()
                self.send(b"")
            case "socket":
                self.web_socket()
            case "mirror":
                self.send(body)
            case "gzip" | "br" as coding:
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Encoding: %s\r\n\r\n" % coding.encode())
                self.wfile.write(gzip.compress(headers["authorization"].encode()))
                self.close_connection = True
            case "digest":
                self.send(hashlib.sha256(body).hexdigest().encode())
            case "judge":
                self.send(json.dumps({"allow": b"veto" not in body, "reason": "vetoed"}).encode())
            case "broken":
                self.send(b"internal details", 500)
            case "slow":
                time.sleep(60)
            case _:
                self.send(json.dumps(request).encode())

    do_POST = do_DELETE = do_GET

    def events(self):
        """The second event comes only once the client has shown that it has the first."""
        released.clear()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n")
        released.wait(600)
        self.wfile.write(b"data: 2\n\n")
        self.close_connection = True

    def web_socket(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.wfile.write(
            b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(hashlib.sha1(key.encode()).digest())
        )
        while head := self.rfile.read(6):
            text = bytes(byte ^ head[2 + at % 4] for at, byte in enumerate(self.rfile.read(head[1] & 127)))
            self.wfile.write(bytes([0x81, len(text)]) + text.upper())
        self.close_connection = True

    def do_CONNECT(self):
        """As a company's proxy does. Every name is on loopback."""
        note(path="CONNECT " + self.path, headers={"login": self.headers["Proxy-Authorization"]})
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {server: self.connection, self.connection: server}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        self.close_connection = True


class Counter(socketserver.StreamRequestHandler):
    """Speaks first, and again once its client has no more to say."""

    def handle(self):
        self.wfile.write(b"welcome\n")
        self.wfile.write(b"%d\n" % len(self.rfile.read()))


def note_lookups(hosts):
    libc = ctypes.CDLL(None)
    watch = libc.inotify_init()
    libc.inotify_add_watch(watch, hosts.encode(), 0x20)  # IN_OPEN
    while os.read(watch, 4096):
        note(path="lookup")


def make_package():
    Path("www/simple/greeting").mkdir(parents=True)
    with zipfile.ZipFile("www/simple/greeting/greeting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "print('installed')")
        info = "greeting-1.0.dist-info/"
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "RECORD", "")


def serve(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]


def main(hosts, nginx):
    subprocess.run(["sh", "-ec", SET_UP], check=True)
    make_package()
    note(path="start")
    threading.Thread(target=note_lookups, args=[hosts], daemon=True).start()
    ports = {"app": serve(Application), "counter": serve(Counter)}
    spare = {name: socket.create_server(("127.0.0.1", 0)) for name in ("http", "https", "postgres", "closed")}
    for name, listener in spare.items():
        ports[name] = listener.getsockname()[1]
        listener.close()
    Path("nginx.conf").write_text(NGINX % ports)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = subprocess.Popen([nginx, "-p", os.getcwd(), "-e", "error.log", "-c", "nginx.conf"])
    try:
        while not Path("nginx.pid").exists() and server.poll() is None:
            time.sleep(0.05)
        Path("ports.json").write_text(json.dumps(ports))
        server.wait()
    finally:
        server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
