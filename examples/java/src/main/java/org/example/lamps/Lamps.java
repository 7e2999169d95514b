package org.example.lamps;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The devices. A real plugin would dial an address from the handle's properties. */
final class Lamps {
    static final String RESOURCE = "lamp:light";
    static final String MODULE = "lamp";
    static final String REVISION = "2026-01-01";
    static final String YANG = """
        module lamp {
          namespace "urn:example:lamp"; prefix lamp; revision 2026-01-01;
          container light { leaf percent { type uint8 { range "0..100"; } } }
        }""";

    /** Nothing was done. The client sees the message. */
    static final class Refused extends Exception {
        private static final long serialVersionUID = 1;
        final int httpStatus;

        Refused(int httpStatus, String message) {
            super(message);
            this.httpStatus = httpStatus;
        }
    }

    private final Map<String, Integer> percents = new ConcurrentHashMap<>();

    Map<String, ?> read(String lamp, String resource) throws Refused {
        if (!resource.equals(RESOURCE) && !resource.equals("/")) {
            throw new Refused(404, "a lamp has only " + RESOURCE);
        }
        return Map.of(RESOURCE, Map.of("percent", percents.getOrDefault(lamp, 0)));
    }

    void replace(String lamp, String resource, byte[] data) throws Refused {
        if (!resource.equals(RESOURCE)) {
            throw new Refused(404, "a lamp has only " + RESOURCE);
        }
        JsonNode percent = Json.read(data).path(RESOURCE).path("percent");
        if (!percent.isInt() || percent.intValue() < 0 || percent.intValue() > 100) {
            throw new Refused(400, "percent must be from 0 to 100");
        }
        percents.put(lamp, percent.intValue());
    }
}
