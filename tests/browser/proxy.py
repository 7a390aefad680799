"""A stock nginx with TLS, and a slow link before it, both on loopback."""

import contextlib
import os
import queue
import shutil
import socket
import socketserver
import subprocess
import threading
import time

from support.server import wait_until

TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextlib.contextmanager
def nginx(folder, site):
    """Runs the `server` block `site`, which is to listen on 443. Gives the socket that it gets."""
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-out", folder / "samepad.pem", "-keyout", folder / "samepad.key"]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    address = folder / "socket"
    site = site.replace("listen 443", f"listen unix:{address}").replace("/etc/ssl", str(folder))
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in TEMPORARY)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ access_log off; {paths}\n{site} }}"
    )
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_until(lambda: (folder / "pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield address
        finally:
            process.terminate()


def delay(source, sink, seconds):
    """Passes on what `source` sends, each piece that much later."""
    pieces = queue.Queue()

    def deliver():
        with contextlib.suppress(OSError):
            for due, piece in iter(pieces.get, None):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

    delivery = threading.Thread(target=deliver, daemon=True)
    delivery.start()
    with contextlib.suppress(OSError):
        while piece := source.recv(1 << 16):
            pieces.put((time.monotonic() + seconds, piece))
    pieces.put(None)
    delivery.join()


@contextlib.contextmanager
def slow_link(address, round_trip):
    """Gives a port that leads to the Unix socket, with this many seconds of latency."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with socket.socket(socket.AF_UNIX) as far:
                far.connect(str(address))
                there = (self.request, far, round_trip / 2)
                threading.Thread(target=delay, args=there, daemon=True).start()
                delay(far, self.request, round_trip / 2)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield relay.server_address[1]
        relay.shutdown()
