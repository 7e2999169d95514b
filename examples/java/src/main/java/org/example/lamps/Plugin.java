package org.example.lamps;

import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** A DMI plugin for lamps. It runs until SIGTERM or Ctrl-C. */
public final class Plugin {
    private static final URI OWN_URL = URI.create("grpc://" + Ncmp.setting("NCMP_GRPC_ADDR", "127.0.0.1:9193"));
    /** A write can have 32 MiB of data. gRPC's default is 4 MiB. */
    private static final int MAX_MESSAGE_BYTES = 64 << 20;

    private Plugin() { }

    public static void main(String[] args) throws IOException, InterruptedException {
        AtomicBoolean stopping = new AtomicBoolean();
        CompletableFuture<Void> drained = new CompletableFuture<>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping.set(true);
            drained.join();
        }));
        try (Events events = new Events()) {
            serve(events, stopping);
        } finally {
            drained.complete(null);
        }
    }

    private static void serve(Events events, AtomicBoolean stopping) throws IOException, InterruptedException {
        ExecutorService readers = Executors.newFixedThreadPool(16);
        Subscriptions subscriptions = new Subscriptions(OWN_URL.toString(), events);
        Server server = NettyServerBuilder.forAddress(new InetSocketAddress(OWN_URL.getHost(), OWN_URL.getPort()))
            .maxInboundMessageSize(MAX_MESSAGE_BYTES)
            .maxConnectionAge(1, TimeUnit.MINUTES) // NCMP looks for new replicas only when it reconnects
            .addService(new Service(events, subscriptions, readers)).build().start();
        try {
            register("lamp-1", "lamp-2");
            LoggerFactory.getLogger(Plugin.class).info("serving {}", OWN_URL);
            subscriptions.follow(stopping::get);
        } finally {
            server.shutdown().awaitTermination(5, TimeUnit.SECONDS);
            readers.shutdown();
            readers.awaitTermination(5, TimeUnit.SECONDS);
        }
    }

    private static void register(String... lamps) throws IOException, InterruptedException {
        List<?> handles = Stream.of(lamps).map(lamp -> Map.of("cmHandle", lamp, "moduleSetTag", "lamp")).toList();
        Ncmp.Answer answer = Ncmp.post("/ncmpInventory/v1/ch", Map.of("dmiPlugin", OWN_URL.toString(), "createdCmHandles", handles));
        // After a restart each lamp fails with 109, as it exists.
        if (answer.status() != 200 && !Set.copyOf(answer.body().findValuesAsText("errorCode")).equals(Set.of("109"))) {
            throw new IOException("the registration failed: " + answer);
        }
    }
}
