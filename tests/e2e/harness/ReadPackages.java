// ReadPackages BROKER TOPIC...: reads delta topics as a Java consumer would, and prints them as JSON.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.avro.Conversions;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

public class ReadPackages {
    public record Package(int partition, long offset, Map<String, String> headers, String format,
                          List<Map<String, String>> rows) {}

    public static class Topic {
        public final List<Package> packages = new ArrayList<>();
        /** Of each field that is an int, a long or a decimal. */
        public final Map<String, BigDecimal> totals = new HashMap<>();
        public long packageBytes;
        public double receivedBytes;
    }

    static final GenericData LOGICAL_TYPES = new GenericData();
    static {
        List.of(new Conversions.DecimalConversion(), new Conversions.UUIDConversion(),
                new Conversions.DurationConversion(), new TimeConversions.DateConversion(),
                new TimeConversions.TimeMillisConversion(), new TimeConversions.TimeMicrosConversion(),
                new TimeConversions.TimestampMillisConversion(),
                new TimeConversions.TimestampMicrosConversion(), new TimeConversions.TimestampNanosConversion(),
                new TimeConversions.LocalTimestampMillisConversion(),
                new TimeConversions.LocalTimestampMicrosConversion(),
                new TimeConversions.LocalTimestampNanosConversion())
            .forEach(LOGICAL_TYPES::addLogicalTypeConversion);
    }

    public static void main(String[] arguments) throws IOException {
        var topics = new ArrayList<Topic>();
        for (String name : List.of(arguments).subList(1, arguments.length))
            topics.add(readTopic(arguments[0], name));
        new ObjectMapper().writeValue(System.out, topics);
    }

    static Topic readTopic(String broker, String name) throws IOException {
        var topic = new Topic();
        Map<String, Object> settings =
            Map.of("bootstrap.servers", broker, "isolation.level", "read_committed", "fetch.max.wait.ms", 10);
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
            var lanes = consumer.partitionsFor(name).stream()
                            .map(lane -> new TopicPartition(name, lane.partition())).toList();
            consumer.assign(lanes);
            consumer.seekToBeginning(lanes);
            var ends = consumer.endOffsets(lanes);
            while (lanes.stream().anyMatch(lane -> consumer.position(lane) < ends.get(lane))) {
                for (var message : consumer.poll(Duration.ofMillis(100)))
                    readPackage(message, topic);
            }
            consumer.metrics().forEach((metric, value) -> {
                if (metric.group().equals("consumer-metrics") && metric.name().equals("incoming-byte-total"))
                    topic.receivedBytes = (Double)value.metricValue();
            });
        }
        return topic;
    }

    static void readPackage(ConsumerRecord<byte[], byte[]> message, Topic topic) throws IOException {
        var headers = new HashMap<String, String>();
        for (var header : message.headers())
            headers.put(header.key(), new String(header.value(), StandardCharsets.US_ASCII));
        var reader = new GenericDatumReader<GenericRecord>(null, null, LOGICAL_TYPES);
        try (var container = new DataFileStream<>(new ByteArrayInputStream(message.value()), reader)) {
            var rows = new ArrayList<Map<String, String>>();
            for (GenericRecord row : container)
                rows.add(readRow(row, topic.totals));
            String format = container.getMetaString("deltaq.format");
            topic.packages.add(new Package(message.partition(), message.offset(), headers, format, rows));
        }
        topic.packageBytes += message.value().length;
    }

    static Map<String, String> readRow(GenericRecord row, Map<String, BigDecimal> totals) {
        var texts = new HashMap<String, String>();
        for (var field : row.getSchema().getFields()) {
            Object value = row.get(field.pos());
            texts.put(field.name(), value == null ? null : text(value));
            if (value instanceof Integer || value instanceof Long || value instanceof BigDecimal)
                totals.merge(field.name(), new BigDecimal(value.toString()), BigDecimal::add);
        }
        return texts;
    }

    static String text(Object value) {
        if (value instanceof ByteBuffer bytes)
            return HexFormat.of().formatHex(bytes.array(), bytes.position(), bytes.limit());
        if (value instanceof GenericFixed fixed)
            return HexFormat.of().formatHex(fixed.bytes());
        return value instanceof BigDecimal decimal ? decimal.toPlainString() : value.toString();
    }
}
