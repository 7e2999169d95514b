"""The calls of dmi.proto."""

import json
import logging
from concurrent.futures import Executor
from http import HTTPStatus
from typing import NoReturn

import grpc

import lamps
from dmi.v1 import dmi_pb2 as dmi
from dmi.v1.dmi_pb2_grpc import DmiServicer
from events import Events
from subscriptions import Subscriptions


class Service(DmiServicer):
    def __init__(self, events: Events, subscriptions: Subscriptions, readers: Executor) -> None:
        self._lamps, self._events, self._subscriptions, self._readers = lamps.Lamps(), events, subscriptions, readers

    def Describe(self, request: dmi.DescribeRequest, context: grpc.ServicerContext) -> dmi.DescribeResponse:
        return dmi.DescribeResponse(subscription_forms=[dmi.SUBSCRIPTION_FORM_MERGING])

    def Read(self, request: dmi.ReadRequest, context: grpc.ServicerContext) -> dmi.ReadResponse:
        try:
            data = self._lamps.read(request.handle.id, request.resource.identifier)
        except lamps.Refused as refusal:
            _abort(context, refusal)
        return dmi.ReadResponse(answer=dmi.Answer(body=json.dumps(data).encode()))

    def ReadInPieces(self, request: dmi.ReadInPiecesRequest, context: grpc.ServicerContext) -> NoReturn:
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "a lamp's data fits one message")

    def ListWatches(self, request: dmi.ListWatchesRequest, context: grpc.ServicerContext) -> NoReturn:
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "this example does not list its watches")

    def Write(self, request: dmi.WriteRequest, context: grpc.ServicerContext) -> dmi.WriteResponse:
        if request.operation != dmi.WRITE_OPERATION_UPDATE:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"{lamps.RESOURCE} can only be replaced")
        try:
            self._lamps.replace(request.handle.id, request.resource_identifier, request.data)
        except lamps.Refused as refusal:
            _abort(context, refusal)
        if self._subscriptions.is_watched(request.handle.id):
            self._events.change(request.handle.id, "/" + lamps.RESOURCE, request.data)
        return dmi.WriteResponse()

    def StartRead(self, request: dmi.StartReadRequest, context: grpc.ServicerContext) -> dmi.StartReadResponse:
        self._readers.submit(
            lambda: self._events.single_result(request, *self._outcome(request.read.handle, request.read.resource))
        )
        return dmi.StartReadResponse()

    def StartBatch(self, request: dmi.StartBatchRequest, context: grpc.ServicerContext) -> dmi.StartBatchResponse:
        def answer(read: dmi.BatchRead, handle: dmi.Handle) -> None:
            self._events.batch_result(request, read.operation_id, handle.id, *self._outcome(handle, read.resource))

        # The queue needs no bound of its own: NCMP caps the reads that a plugin has not answered.
        for read in request.reads:
            for handle in read.handles:
                self._readers.submit(answer, read, handle)
        return dmi.StartBatchResponse()

    def ListModules(self, request: dmi.ListModulesRequest, context: grpc.ServicerContext) -> dmi.ListModulesResponse:
        return dmi.ListModulesResponse(modules=[dmi.Module(name=lamps.MODULE, revision=lamps.REVISION)])

    def GetModuleSources(
        self, request: dmi.GetModuleSourcesRequest, context: grpc.ServicerContext
    ) -> dmi.GetModuleSourcesResponse:
        return dmi.GetModuleSourcesResponse(
            sources=[dmi.ModuleSource(name=lamps.MODULE, revision=lamps.REVISION, yang=lamps.YANG)]
        )

    def _outcome(self, handle: dmi.Handle, resource: dmi.Resource) -> tuple[HTTPStatus, dict[str, object]]:
        try:
            return HTTPStatus.OK, self._lamps.read(handle.id, resource.identifier)
        except lamps.Refused as refusal:
            return refusal.status, {"errorDetails": str(refusal)}
        except Exception:  # the client would otherwise wait for a timeout
            logging.exception("cannot read %s", handle.id)
            return HTTPStatus.INTERNAL_SERVER_ERROR, {"errorDetails": "the plugin failed; its log has the cause"}


def _abort(context: grpc.ServicerContext, refusal: lamps.Refused) -> NoReturn:
    missing = refusal.status is HTTPStatus.NOT_FOUND
    context.abort(grpc.StatusCode.NOT_FOUND if missing else grpc.StatusCode.INVALID_ARGUMENT, str(refusal))
