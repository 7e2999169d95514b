"""A REST client that is generated from NCMP's OpenAPI file: a write, a batch, a subscription and a roll-out.

Usage: client.py [gateway URL]
"""

import json
import sys
import time
from collections.abc import Callable
from uuid import UUID

from ncmp_client import Client
from ncmp_client.api.data import batch, patch, read
from ncmp_client.api.requests import stream_results
from ncmp_client.api.roll_outs import create_rollout, get_rollout
from ncmp_client.api.subscriptions import create_subscription, delete_subscription, get_subscription
from ncmp_client.models import (
    Accepted,
    Batch,
    CreateRolloutBody,
    Datastore,
    Patched,
    Result,
    Rollout,
    Subscription,
    SubscriptionRequest,
)

RUNNING = Datastore("ncmp-datastore:passthrough-running")
CELL = "radio:node/cell=1"
DEVICES = ["device-1", "device-2"]


def power(dbm: int) -> dict[str, object]:
    return {"cell": [{"id": 1, "power-dbm": dbm}]}


def await_state(get: Callable[[], object], state: str) -> None:
    deadline = time.monotonic() + 60
    while not isinstance(answer := get(), Subscription | Rollout) or answer.state != state:
        if time.monotonic() > deadline:
            raise TimeoutError(f"it is not {state}: {answer}")
        time.sleep(0.1)
    print(type(answer).__name__, answer.state)


def write(client: Client) -> None:
    answer = patch.sync("device-1", RUNNING, resource_identifier=CELL, body=power(31), client=client)
    assert isinstance(answer, Patched), answer
    print("device-1 holds", json.dumps(read.sync("device-1", RUNNING, resource_identifier=f"{CELL}/power-dbm", client=client)))


def read_all(client: Client) -> None:
    operation = {"operation": "read", "operationId": "name", "datastore": RUNNING, "resourceIdentifier": "radio:node/name"}
    accepted = batch.sync(body=Batch.from_dict({"operations": [operation | {"targetIds": DEVICES}]}), keep=True, client=client)
    assert isinstance(accepted, Accepted), accepted
    lines = stream_results.sync(accepted.request_id, client=client)
    assert isinstance(lines, str), lines
    for result in sorted((Result.from_dict(json.loads(line)) for line in lines.splitlines()), key=lambda r: r.reference):
        print(result.reference, result.status_code, json.dumps(result.result))


def subscribe(client: Client) -> None:
    predicate = {"targetFilter": DEVICES, "scopeFilter": {"datastore": RUNNING, "xpathFilter": ["/radio:node/cell"]}}
    create_subscription.sync(
        body=SubscriptionRequest.from_dict({"subscriptionId": "py", "predicates": [predicate]}), client=client
    )
    await_state(lambda: get_subscription.sync("py", client=client), "ACCEPTED")
    delete_subscription.sync("py", client=client)


def roll_out(client: Client) -> None:
    operation = {"operation": "patch", "resourceIdentifier": CELL, "data": power(32)}
    rollout = create_rollout.sync(
        body=CreateRolloutBody.from_dict({"targetIds": DEVICES, "operations": [operation]}), client=client
    )
    assert isinstance(rollout, Rollout), rollout
    rollout_id: UUID = rollout.rollout_id
    await_state(lambda: get_rollout.sync(rollout_id, client=client), "completed")


if __name__ == "__main__":
    with Client(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8080", raise_on_unexpected_status=True) as gateway:
        for step in (write, read_all, subscribe, roll_out):
            step(gateway)
