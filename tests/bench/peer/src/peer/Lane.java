package peer;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.avro.AvroRuntimeException;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.api.RecordMetadata;
import org.apache.kafka.streams.state.KeyValueStore;

/** Turns each posting into signed rows, or rejects it. A subclass says when the rows are published. */
abstract class Lane implements Processor<byte[], byte[], Object, byte[]> {
    static final String DELTA = "delta";
    static final String EVENTS = "events";
    static final String REJECTED = "rejected";
    static final int LUW_POSTINGS = 10_000;

    private final Job job;
    private final Rows rows = new Rows();
    private Input input;
    protected ProcessorContext<Object, byte[]> context;
    protected KeyValueStore<String, Long> marks;
    protected Luws luws;

    Lane(Job job) {
        this.job = job;
    }

    @Override
    public void init(ProcessorContext<Object, byte[]> processorContext) {
        context = processorContext;
        marks = context.getStateStore(Job.MARKS);
        luws = new Luws(context, marks, job.rowSchema());
        input = switch (job.form()) {
            case "avro" -> new AvroChanges();
            case "json" -> new JsonChanges();
            case "documents" -> new Documents(new Images(context.getStateStore(Job.IMAGES)));
            case "debezium" -> new DebeziumEvents(new Images(context.getStateStore(Job.IMAGES)));
            default -> throw new IllegalArgumentException("no such form: " + job.form());
        };
    }

    @Override
    public void process(Record<byte[], byte[]> posting) {
        RecordMetadata source = context.recordMetadata().orElseThrow();
        if (!source.topic().equals(job.topic())) {
            startRun();
            return;
        }
        rows.begin(posting.timestamp() * 1000, source.partition(), source.offset());
        try {
            input.read(posting.key(), posting.value(), rows);
        } catch (IOException | AvroRuntimeException | IllegalArgumentException | ArithmeticException cause) {
            posting.headers().add("deltaq.reason", cause.toString().getBytes(StandardCharsets.UTF_8));
            context.forward(posting, REJECTED);
            return;
        }
        if (rows.count() > 0) {
            take(source.offset(), rows.finish());
        }
    }

    /** {@code group} is in the form of {@link Rows#finish}. */
    protected abstract void take(long offset, byte[] group);

    protected void startRun() {}
}
