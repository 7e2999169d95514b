"""A DMI plugin for lamps. It runs until SIGTERM or Ctrl-C."""

import json
import logging
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import grpc

from dmi.v1.dmi_pb2_grpc import add_DmiServicer_to_server
from events import Events
from service import Service
from subscriptions import Subscriptions

ADDRESS = os.getenv("NCMP_GRPC_ADDR", "127.0.0.1:9193")
GATEWAY = os.getenv("NCMP_DMI_GATEWAY_URL", "http://127.0.0.1:8080")
OWN_URL = "grpc://" + ADDRESS
SERVER_OPTIONS = [
    # A write can have 32 MiB of data. gRPC's default is 4 MiB.
    ("grpc.max_receive_message_length", 64 << 20),
    # NCMP looks for new replicas only when it reconnects.
    ("grpc.max_connection_age_ms", 60_000),
]


def register(*lamps: str) -> None:
    body = {"dmiPlugin": OWN_URL, "createdCmHandles": [{"cmHandle": lamp, "moduleSetTag": "lamp"} for lamp in lamps]}
    try:
        urlopen(
            Request(GATEWAY + "/ncmpInventory/v1/ch", json.dumps(body).encode(), {"Content-Type": "application/json"}), timeout=30
        ).close()
    except HTTPError as error:
        # After a restart each lamp fails with 109, as it exists.
        answer = json.load(error)
        if {failure["errorCode"] for failure in answer.get("failedCreatedCmHandles", [])} != {"109"}:
            raise SystemExit(f"the registration failed: {answer}") from error


def main() -> None:
    logging.basicConfig(level=logging.INFO)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    events = Events()
    subscriptions = Subscriptions(OWN_URL, events)
    with ThreadPoolExecutor(16) as readers:
        server = grpc.server(ThreadPoolExecutor(16), options=SERVER_OPTIONS)
        add_DmiServicer_to_server(Service(events, subscriptions, readers), server)
        server.add_insecure_port(ADDRESS)
        server.start()
        register("lamp-1", "lamp-2")
        logging.info("serving %s", OWN_URL)
        subscriptions.follow(stopping)
        server.stop(grace=5).wait()
    events.close()


if __name__ == "__main__":
    main()
