package org.example.lamps;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

/** Where NCMP is. */
final class Ncmp {
    static final String GATEWAY = setting("NCMP_DMI_GATEWAY_URL", "http://127.0.0.1:8080");
    static final String BROKERS = setting("NCMP_KAFKA_BROKERS", "127.0.0.1:9092");
    static final String RESULTS = setting("NCMP_TOPIC_RESULTS", "ncmp-async-m2m");
    static final String REQUESTS = setting("NCMP_TOPIC_PLUGIN_SUBSCRIPTIONS", "ncmp-dmi-cm-avc-subscription");
    static final String REPLIES = setting("NCMP_TOPIC_PLUGIN_REPLIES", "dmi-ncmp-cm-avc-subscription");
    static final String CHANGES = setting("NCMP_TOPIC_CHANGES_IN", "dmi-cm-events");

    record Answer(int status, JsonNode body) { }

    private Ncmp() { }

    static String setting(String name, String fallback) {
        return System.getenv().getOrDefault(name, fallback);
    }

    static Answer post(String path, Object body) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create(GATEWAY + path)).timeout(Duration.ofSeconds(30))
            .header("Content-Type", "application/json").POST(HttpRequest.BodyPublishers.ofByteArray(Json.write(body))).build();
        HttpResponse<byte[]> response = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofByteArray());
        return new Answer(response.statusCode(), Json.read(response.body()));
    }
}
