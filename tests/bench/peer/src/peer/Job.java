package peer;

import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.ProcessorSupplier;
import org.apache.kafka.streams.state.Stores;

/** What to read, and how to publish it. Each partition of the input is a lane. */
record Job(
        String name, String topic, String form, String mode, String rowSchema, int entryBytes, boolean cachesImages) {
    static final String QUEUE = "queue";
    static final String IMAGES = "images";
    static final String MARKS = "marks";

    static Job of(Properties properties) {
        return new Job(
                properties.getProperty("application.id"),
                properties.getProperty("job.topic"),
                properties.getProperty("job.form"),
                properties.getProperty("job.mode"),
                properties.getProperty("job.schema"),
                Integer.parseInt(properties.getProperty("job.entry.bytes")),
                Boolean.parseBoolean(properties.getProperty("job.cache.images")));
    }

    private String[] inputTopics() {
        return mode.equals("queued") ? new String[] {topic, name + ".commands"} : new String[] {topic};
    }

    boolean derives() {
        return form.equals("documents") || form.equals("debezium");
    }

    Topology topology() {
        var bytes = new ByteArrayDeserializer();
        var topology = new Topology()
                .addSource("input", bytes, bytes, inputTopics())
                .addProcessor("lane", lanes(), "input");
        addSink(topology, Lane.DELTA, name + ".delta.item");
        addSink(topology, Lane.EVENTS, name + ".events");
        topology.addSink(Lane.REJECTED, name + ".rejected", new ByteArraySerializer(), new ByteArraySerializer(), "lane");
        addStores(topology);
        return topology;
    }

    private ProcessorSupplier<byte[], byte[], Object, byte[]> lanes() {
        return switch (mode) {
            case "queued" -> () -> new QueuedLane(this);
            case "unstaged" -> () -> new UnstagedLane(this);
            case "direct" -> () -> new DirectLane(this);
            default -> throw new IllegalArgumentException("no such mode: " + mode);
        };
    }

    /** A record's key is its lane, which only chooses the partition. */
    private static void addSink(Topology topology, String sink, String to) {
        Serializer<Integer> noKey = (topic, lane) -> null;
        StreamPartitioner<Integer, byte[]> byLane = (topic, lane, value, count) -> Optional.of(Set.of(lane));
        topology.addSink(sink, to, noKey, new ByteArraySerializer(), byLane, "lane");
    }

    private void addStores(Topology topology) {
        var marks = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(MARKS), Serdes.String(), Serdes.Long());
        // Only in `direct` do they change often.
        topology.addStateStore(mode.equals("direct") ? marks.withCachingEnabled() : marks, "lane");
        if (mode.equals("queued")) {
            var queue = Stores.keyValueStoreBuilder(
                    Stores.persistentKeyValueStore(QUEUE), Serdes.Long(), Serdes.ByteArray());
            topology.addStateStore(entryBytes > 0 ? queue.withCachingEnabled() : queue, "lane");
        }
        if (mode.equals("unstaged")) {
            topology.addStateStore(new BeforeCommit.Builder(), "lane");
        }
        if (derives()) {
            var images = Stores.keyValueStoreBuilder(
                    Stores.persistentKeyValueStore(IMAGES), Serdes.ByteArray(), Serdes.ByteArray());
            topology.addStateStore(cachesImages ? images.withCachingEnabled() : images, "lane");
        }
    }
}
