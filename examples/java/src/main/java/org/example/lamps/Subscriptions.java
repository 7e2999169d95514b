package org.example.lamps;

import com.fasterxml.jackson.databind.JsonNode;
import io.cloudevents.CloudEvent;
import io.cloudevents.kafka.KafkaMessageFactory;
import io.cloudevents.rw.CloudEventRWException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.slf4j.LoggerFactory;

/** Takes NCMP's subscription requests, and knows which lamps are watched. */
final class Subscriptions {
    private record Watch(String datastore, String path) { }

    private final Map<String, Set<Watch>> watches = new ConcurrentHashMap<>();
    private final String ownUrl;
    private final Events events;

    Subscriptions(String ownUrl, Events events) {
        this.ownUrl = ownUrl;
        this.events = events;
    }

    /** NCMP matches each change against the subscribers' paths, so reporting too much does no harm. */
    boolean isWatched(String lamp) {
        return !watches.getOrDefault(lamp, Set.of()).isEmpty();
    }

    void follow(BooleanSupplier stopping) {
        Map<String, Object> config =
            Map.of("bootstrap.servers", Ncmp.BROKERS, "group.id", "dmi-" + ownUrl, "auto.offset.reset", "earliest");
        try (KafkaConsumer<String, byte[]> consumer = new KafkaConsumer<>(config, new StringDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(Ncmp.REQUESTS));
            while (!stopping.getAsBoolean()) {
                consumer.poll(Duration.ofMillis(200)).forEach(this::handle);
            }
        }
    }

    private void handle(ConsumerRecord<String, byte[]> record) {
        try {
            CloudEvent request = KafkaMessageFactory.createReader(record).toEvent();
            if (String.valueOf(request.getExtension("correlationid")).endsWith("#" + ownUrl)) {
                events.reply(request, apply(request.getType(), Json.read(record.value()).at("/data/predicates")));
            }
        } catch (CloudEventRWException | IllegalStateException e) {
            LoggerFactory.getLogger(Subscriptions.class).warn("the record at offset {} is no CloudEvent", record.offset(), e);
        }
    }

    /** Sets make a repeated create or delete harmless. */
    private boolean apply(String type, JsonNode predicates) {
        for (JsonNode predicate : predicates) {
            for (JsonNode lamp : predicate.path("targetFilter")) {
                Set<Watch> held = watches.computeIfAbsent(lamp.asText(), id -> ConcurrentHashMap.newKeySet());
                for (JsonNode path : predicate.at("/scopeFilter/xpathFilter")) {
                    Watch watch = new Watch(predicate.at("/scopeFilter/datastore").asText(), path.asText());
                    if (type.equals("subscriptionCreateRequest")) {
                        held.add(watch);
                    } else {
                        held.remove(watch);
                    }
                }
            }
        }
        return !predicates.isEmpty();
    }
}
