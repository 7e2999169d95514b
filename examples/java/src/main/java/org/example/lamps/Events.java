package org.example.lamps;

import dmi.v1.StartBatchRequest;
import dmi.v1.StartReadRequest;
import io.cloudevents.CloudEvent;
import io.cloudevents.core.builder.CloudEventBuilder;
import io.cloudevents.kafka.KafkaMessageFactory;
import java.net.URI;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.slf4j.LoggerFactory;

/** What the plugin publishes. */
final class Events implements AutoCloseable {
    /** An HTTP status, with the device's data or errorDetails. */
    record Outcome(int status, Map<String, ?> data) { }

    private final KafkaProducer<String, byte[]> producer =
        new KafkaProducer<>(Map.of("bootstrap.servers", Ncmp.BROKERS), new StringSerializer(), new ByteArraySerializer());

    void singleResult(StartReadRequest request, Outcome outcome) {
        Map<String, ?> content = Map.of("response-code", String.valueOf(outcome.status()), "response-data", outcome.data());
        Map<String, ?> event =
            Map.of("eventCorrelationId", request.getRequestId(), "eventTarget", request.getTopic(), "eventContent", content);
        send(new ProducerRecord<>(Ncmp.RESULTS, request.getRequestId(), Json.write(event)));
    }

    void batchResult(StartBatchRequest batch, String operation, String lamp, Outcome outcome) {
        boolean read = outcome.status() == 200;
        Map<String, ?> response = Map.of("operationId", operation, "ids", List.of(lamp),
            "statusCode", read ? "0" : "103", "statusMessage", read ? "OK" : "the lamp cannot be read", "result", outcome.data());
        send(Ncmp.RESULTS, batch.getRequestId(),
            event("org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent", Map.of("responses", List.of(response)))
                .withExtension("correlationid", batch.getRequestId()).withExtension("destination", batch.getTopic()));
    }

    void reply(CloudEvent request, boolean accepted) {
        Map<String, ?> verdict = Map.of("statusCode", accepted ? "1" : "104", "statusMessage", accepted ? "ACCEPTED" : "REJECTED");
        send(Ncmp.REPLIES, request.getId(), event(request.getType().replace("Request", "Response"), verdict)
            .withExtension("correlationid", String.valueOf(request.getExtension("correlationid"))));
    }

    void change(String lamp, String path, String value) {
        Map<String, ?> edit = Map.of("edit-id", "1", "operation", "replace", "target", path, "value", value);
        Map<String, ?> patch =
            Map.of("ietf-yang-patch:yang-patch", Map.of("patch-id", UUID.randomUUID().toString(), "edit", List.of(edit)));
        send(Ncmp.CHANGES, lamp,
            event("org.onap.cps.ncmp.events.avc1_0_0.AvcEvent", Map.of("push-change-update", Map.of("datastore-changes", patch))));
    }

    @Override
    public void close() {
        producer.close(Duration.ofSeconds(5));
    }

    private static CloudEventBuilder event(String type, Map<String, ?> data) {
        return CloudEventBuilder.v1().withId(UUID.randomUUID().toString()).withSource(URI.create("DMI")).withType(type)
            .withTime(OffsetDateTime.now()).withData(Json.write(Map.of("data", data)));
    }

    private void send(String topic, String key, CloudEventBuilder event) {
        send(KafkaMessageFactory.createWriter(topic, key).writeBinary(event.build()));
    }

    /** NCMP times a lost result out, and asks again for a lost reply. */
    private void send(ProducerRecord<String, byte[]> record) {
        producer.send(record, (written, error) -> {
            if (error != null) {
                LoggerFactory.getLogger(Events.class).warn("a record for {} is lost", record.topic(), error);
            }
        });
    }
}
