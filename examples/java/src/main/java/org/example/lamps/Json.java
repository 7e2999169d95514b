package org.example.lamps;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** Jackson, without its checked exceptions. */
final class Json {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private Json() { }

    /** What is not JSON has no members, so the caller's own checks refuse it. */
    static JsonNode read(byte[] text) {
        try {
            return MAPPER.readTree(text);
        } catch (IOException | IllegalArgumentException e) {
            return MissingNode.getInstance();
        }
    }

    static byte[] write(Object value) {
        return MAPPER.valueToTree(value).toString().getBytes(StandardCharsets.UTF_8);
    }
}
