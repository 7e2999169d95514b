package org.example.lamps;

import com.google.protobuf.ByteString;
import dmi.v1.Answer;
import dmi.v1.BatchRead;
import dmi.v1.DescribeRequest;
import dmi.v1.DescribeResponse;
import dmi.v1.DmiGrpc;
import dmi.v1.GetModuleSourcesRequest;
import dmi.v1.GetModuleSourcesResponse;
import dmi.v1.Handle;
import dmi.v1.ListModulesRequest;
import dmi.v1.ListModulesResponse;
import dmi.v1.Module;
import dmi.v1.ModuleSource;
import dmi.v1.ReadRequest;
import dmi.v1.ReadResponse;
import dmi.v1.Resource;
import dmi.v1.StartBatchRequest;
import dmi.v1.StartBatchResponse;
import dmi.v1.StartReadRequest;
import dmi.v1.StartReadResponse;
import dmi.v1.SubscriptionForm;
import dmi.v1.WriteOperation;
import dmi.v1.WriteRequest;
import dmi.v1.WriteResponse;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.Map;
import java.util.concurrent.Executor;
import org.slf4j.LoggerFactory;

/** The calls of dmi.proto. */
final class Service extends DmiGrpc.DmiImplBase {
    private final Lamps lamps = new Lamps();
    private final Events events;
    private final Subscriptions subscriptions;
    private final Executor readers;

    Service(Events events, Subscriptions subscriptions, Executor readers) {
        this.events = events;
        this.subscriptions = subscriptions;
        this.readers = readers;
    }

    @Override
    public void describe(DescribeRequest request, StreamObserver<DescribeResponse> caller) {
        answer(caller, DescribeResponse.newBuilder().addSubscriptionForms(SubscriptionForm.SUBSCRIPTION_FORM_MERGING).build());
    }

    @Override
    public void read(ReadRequest request, StreamObserver<ReadResponse> caller) {
        try {
            byte[] body = Json.write(lamps.read(request.getHandle().getId(), request.getResource().getIdentifier()));
            answer(caller, ReadResponse.newBuilder().setAnswer(Answer.newBuilder().setBody(ByteString.copyFrom(body))).build());
        } catch (Lamps.Refused refusal) {
            refuse(caller, refusal);
        }
    }

    @Override
    public void write(WriteRequest request, StreamObserver<WriteResponse> caller) {
        String lamp = request.getHandle().getId();
        try {
            if (request.getOperation() != WriteOperation.WRITE_OPERATION_UPDATE) {
                throw new Lamps.Refused(400, Lamps.RESOURCE + " can only be replaced");
            }
            lamps.replace(lamp, request.getResourceIdentifier(), request.getData().toByteArray());
            if (subscriptions.isWatched(lamp)) {
                events.change(lamp, "/" + Lamps.RESOURCE, request.getData().toStringUtf8());
            }
            answer(caller, WriteResponse.getDefaultInstance());
        } catch (Lamps.Refused refusal) {
            refuse(caller, refusal);
        }
    }

    @Override
    public void startRead(StartReadRequest request, StreamObserver<StartReadResponse> caller) {
        readers.execute(() -> events.singleResult(request, outcome(request.getRead().getHandle(), request.getRead().getResource())));
        answer(caller, StartReadResponse.getDefaultInstance());
    }

    /** The queue needs no bound of its own: NCMP caps the reads that a plugin has not answered. */
    @Override
    public void startBatch(StartBatchRequest batch, StreamObserver<StartBatchResponse> caller) {
        for (BatchRead read : batch.getReadsList()) {
            for (Handle handle : read.getHandlesList()) {
                readers.execute(
                    () -> events.batchResult(batch, read.getOperationId(), handle.getId(), outcome(handle, read.getResource())));
            }
        }
        answer(caller, StartBatchResponse.getDefaultInstance());
    }

    @Override
    public void listModules(ListModulesRequest request, StreamObserver<ListModulesResponse> caller) {
        Module module = Module.newBuilder().setName(Lamps.MODULE).setRevision(Lamps.REVISION).build();
        answer(caller, ListModulesResponse.newBuilder().addModules(module).build());
    }

    @Override
    public void getModuleSources(GetModuleSourcesRequest request, StreamObserver<GetModuleSourcesResponse> caller) {
        ModuleSource source = ModuleSource.newBuilder().setName(Lamps.MODULE).setRevision(Lamps.REVISION).setYang(Lamps.YANG).build();
        answer(caller, GetModuleSourcesResponse.newBuilder().addSources(source).build());
    }

    private Events.Outcome outcome(Handle handle, Resource resource) {
        try {
            return new Events.Outcome(200, lamps.read(handle.getId(), resource.getIdentifier()));
        } catch (Lamps.Refused refusal) {
            return new Events.Outcome(refusal.httpStatus, Map.of("errorDetails", refusal.getMessage()));
        } catch (RuntimeException failure) { // the client would otherwise wait for a timeout
            LoggerFactory.getLogger(Service.class).error("cannot read {}", handle.getId(), failure);
            return new Events.Outcome(500, Map.of("errorDetails", "the plugin failed; its log has the cause"));
        }
    }

    private static <T> void answer(StreamObserver<T> caller, T response) {
        caller.onNext(response);
        caller.onCompleted();
    }

    private static void refuse(StreamObserver<?> caller, Lamps.Refused refusal) {
        Status status = refusal.httpStatus == 404 ? Status.NOT_FOUND : Status.INVALID_ARGUMENT;
        caller.onError(status.withDescription(refusal.getMessage()).asException());
    }
}
