"""Takes NCMP's subscription requests, and knows which lamps are watched."""

import json
import logging
import os
import threading

from confluent_kafka import Consumer

from events import BROKERS, Events

REQUESTS = os.getenv("NCMP_TOPIC_PLUGIN_SUBSCRIPTIONS", "ncmp-dmi-cm-avc-subscription")


class Subscriptions:
    def __init__(self, own_url: str, events: Events) -> None:
        self._own_url, self._events = own_url, events
        self._watches: dict[str, set[tuple[str, str]]] = {}  # datastores and paths, by lamp

    def is_watched(self, lamp: str) -> bool:
        """NCMP matches each change against the subscribers' paths, so reporting too much does no harm."""
        return bool(self._watches.get(lamp))

    def follow(self, stopping: threading.Event) -> None:
        consumer = Consumer({"bootstrap.servers": BROKERS, "group.id": "dmi-" + self._own_url, "auto.offset.reset": "earliest"})
        consumer.subscribe([REQUESTS])
        while not stopping.is_set():
            message = consumer.poll(0.2)
            if message is None:
                continue
            if message.error():
                logging.warning("cannot read %s: %s", REQUESTS, message.error())
                continue
            headers = {
                name: value.decode(errors="replace")
                for name, value in dict(message.headers() or []).items()
                if isinstance(value, bytes)
            }
            if headers.get("ce_correlationid", "").endswith("#" + self._own_url) and {"ce_id", "ce_type"} <= headers.keys():
                self._events.reply(headers, self._apply(headers["ce_type"], message.value() or b""))
        consumer.close()

    def _apply(self, kind: str, value: bytes) -> bool:
        """Sets make a repeated create or delete harmless."""
        try:
            asked = [
                (str(lamp), (str(predicate["scopeFilter"]["datastore"]), str(path)))
                for predicate in json.loads(value)["data"]["predicates"]
                for lamp in predicate["targetFilter"]
                for path in predicate["scopeFilter"]["xpathFilter"]
            ]
        except (ValueError, LookupError, TypeError):
            return False
        for lamp, watch in asked:
            if kind == "subscriptionCreateRequest":
                self._watches.setdefault(lamp, set()).add(watch)
            else:
                self._watches.get(lamp, set()).discard(watch)
        return True
