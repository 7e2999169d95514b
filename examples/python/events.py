"""What the plugin publishes."""

import json
import logging
import os
import uuid
from datetime import UTC, datetime
from http import HTTPStatus

from confluent_kafka import KafkaError, Message, Producer

from dmi.v1.dmi_pb2 import StartBatchRequest, StartReadRequest

BROKERS = os.getenv("NCMP_KAFKA_BROKERS", "127.0.0.1:9092")
RESULTS = os.getenv("NCMP_TOPIC_RESULTS", "ncmp-async-m2m")
REPLIES = os.getenv("NCMP_TOPIC_PLUGIN_REPLIES", "dmi-ncmp-cm-avc-subscription")
CHANGES = os.getenv("NCMP_TOPIC_CHANGES_IN", "dmi-cm-events")


class Events:
    def __init__(self) -> None:
        # murmur2 puts a key where Java clients and NCMP do.
        self._producer = Producer({"bootstrap.servers": BROKERS, "enable.idempotence": True, "partitioner": "murmur2_random"})

    def single_result(self, request: StartReadRequest, status: HTTPStatus, data: dict[str, object]) -> None:
        content = {"response-code": str(status.value), "response-status": status.phrase, "response-data": data}
        event = {"eventCorrelationId": request.request_id, "eventTarget": request.topic, "eventContent": content}
        self._producer.produce(RESULTS, json.dumps(event), request.request_id, on_delivery=_note_loss)
        self._producer.poll(0)

    def batch_result(
        self, batch: StartBatchRequest, operation: str, lamp: str, status: HTTPStatus, data: dict[str, object]
    ) -> None:
        code = "0" if status is HTTPStatus.OK else "103"
        response = {"operationId": operation, "ids": [lamp], "statusCode": code, "statusMessage": status.phrase, "result": data}
        kind = "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent"
        self._cloud_event(
            RESULTS,
            batch.request_id,
            {"responses": [response]},
            type=kind,
            correlationid=batch.request_id,
            destination=batch.topic,
        )

    def reply(self, request: dict[str, str], accepted: bool) -> None:
        verdict = {"statusCode": "1" if accepted else "104", "statusMessage": "ACCEPTED" if accepted else "REJECTED"}
        kind = request["ce_type"].replace("Request", "Response")
        self._cloud_event(REPLIES, request["ce_id"], verdict, type=kind, correlationid=request["ce_correlationid"])

    def change(self, lamp: str, path: str, value: bytes) -> None:
        edit = {"edit-id": "1", "operation": "replace", "target": path, "value": value.decode()}
        patch = {"ietf-yang-patch:yang-patch": {"patch-id": str(uuid.uuid4()), "edit": [edit]}}
        kind = "org.onap.cps.ncmp.events.avc1_0_0.AvcEvent"
        self._cloud_event(CHANGES, lamp, {"push-change-update": {"datastore-changes": patch}}, type=kind)

    def close(self) -> None:
        self._producer.flush(5)

    def _cloud_event(self, topic: str, key: str, data: object, **attributes: str) -> None:
        attributes |= {"specversion": "1.0", "id": str(uuid.uuid4()), "source": "DMI", "time": datetime.now(UTC).isoformat()}
        headers = {"ce_" + name: value for name, value in attributes.items()}
        self._producer.produce(topic, json.dumps({"data": data}), key, headers={**headers}, on_delivery=_note_loss)
        self._producer.poll(0)


def _note_loss(error: KafkaError | None, message: Message) -> None:
    """NCMP times a lost result out, and asks again for a lost reply."""
    if error is not None:
        logging.warning("a record for %s is lost: %s", message.topic(), error)
