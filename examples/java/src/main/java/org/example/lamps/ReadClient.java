package org.example.lamps;

import com.fasterxml.jackson.databind.JsonNode;
import io.cloudevents.CloudEvent;
import io.cloudevents.kafka.CloudEventDeserializer;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A client of NCMP: reads a resource from some devices, and prints each result. */
public final class ReadClient {
    private ReadClient() { }

    public static void main(String[] args) throws IOException, InterruptedException {
        if (args.length < 3) {
            throw new IllegalArgumentException("give a topic, a resource and some devices");
        }
        String topic = args[0];
        try (KafkaConsumer<String, byte[]> consumer =
                 new KafkaConsumer<>(Map.of("bootstrap.servers", Ncmp.BROKERS), new StringDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions =
                consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
            consumer.assign(partitions);
            // Before the request is sent, so that no result is missed.
            consumer.endOffsets(partitions).forEach(consumer::seek);
            printResults(consumer, send(topic, args[1], List.of(args).subList(2, args.length)));
        }
    }

    private static String send(String topic, String resource, List<String> devices) throws IOException, InterruptedException {
        Map<String, ?> read = Map.of("operation", "read", "operationId", "1", "datastore", "ncmp-datastore:passthrough-running",
            "resourceIdentifier", resource, "targetIds", devices);
        Ncmp.Answer answer = Ncmp.post("/ncmp/v1/data?timeout=1m&topic=" + topic, Map.of("operations", List.of(read)));
        if (answer.status() != 200) {
            throw new IOException("the request failed: " + answer);
        }
        return answer.body().path("requestId").asText();
    }

    /** It needs no timeout: NCMP gives each target a result, if only that its plugin was silent. */
    private static void printResults(KafkaConsumer<String, byte[]> consumer, String requestId) {
        CloudEventDeserializer events = new CloudEventDeserializer();
        Set<String> seen = new HashSet<>();
        for (int received = 0, expected = 1; received < expected; ) {
            for (ConsumerRecord<String, byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
                // The key comes first, since the results of single requests share the topic and are no CloudEvents.
                if (!requestId.equals(record.key())) {
                    continue;
                }
                CloudEvent event = events.deserialize(record.topic(), record.headers(), record.value());
                if (!seen.add(event.getId())) {
                    continue; // a repeat, after a fault
                }
                expected = Integer.parseInt(String.valueOf(event.getExtension("expectedresults")));
                for (JsonNode response : Json.read(event.getData().toBytes()).at("/data/responses")) {
                    for (JsonNode id : response.path("ids")) {
                        System.out.println(id.asText() + " " + response.path("statusCode").asText() + " " + response.path("result"));
                        received++;
                    }
                }
            }
        }
    }
}
