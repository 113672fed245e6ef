package peer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryData;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Packs rows that are already encoded into numbered LUWs, each package an Avro file of one block. */
final class Luws {
    private static final int PACKAGE_BYTES = 1_000_000;
    private static final int BLOCK_START_BYTES = 20;

    private final ProcessorContext<Object, byte[]> context;
    private final KeyValueStore<String, Long> marks;
    private final byte[] fileStart;
    private final byte[] sync;
    private final Bytes block = new Bytes();
    private long luw;
    private long run;
    private int packages;
    private int postings;
    private int rows;
    private int blockRows;

    Luws(ProcessorContext<Object, byte[]> context, KeyValueStore<String, Long> marks, String schema) {
        this.context = context;
        this.marks = marks;
        fileStart = emptyFile(new Schema.Parser().parse(schema));
        sync = Arrays.copyOfRange(fileStart, fileStart.length - DataFileConstants.SYNC_SIZE, fileStart.length);
        Long last = marks.get("luw");
        luw = last == null ? 0 : last;
    }

    private static byte[] emptyFile(Schema schema) {
        var file = new Bytes();
        try (var writer = new DataFileWriter<>(new GenericDatumWriter<>())) {
            writer.setMeta("deltaq.format", "1").create(schema, file);
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
        return file.toArray();
    }

    /** Returns how many groups, in the form of {@link Rows#finish}, there were. Outside a run, {@code ofRun} is 0. */
    int add(byte[] groups, long ofRun) {
        int added = 0;
        for (var rest = ByteBuffer.wrap(groups); rest.hasRemaining(); added++) {
            addGroup(rest, ofRun);
        }
        return added;
    }

    private void addGroup(ByteBuffer rest, long ofRun) {
        int count = rest.getInt();
        int size = rest.getInt();
        if (postings == 0) {
            luw++;
            run = ofRun;
        } else if (fileStart.length + BLOCK_START_BYTES + block.size() + size + sync.length > PACKAGE_BYTES) {
            send(false);
        }
        block.write(rest.array(), rest.position(), size);
        rest.position(rest.position() + size);
        blockRows += count;
        rows += count;
        if (++postings == Lane.LUW_POSTINGS) {
            close();
        }
    }

    void close() {
        if (postings > 0) {
            send(true);
            marks.put("luw", luw);
            packages = postings = rows = 0;
        }
    }

    private void send(boolean last) {
        var headers = new RecordHeaders();
        put(headers, "deltaq.luw", luw);
        put(headers, "deltaq.package", ++packages);
        if (run > 0) {
            put(headers, "deltaq.run", run);
        }
        if (last) {
            put(headers, "deltaq.documents", postings);
            put(headers, "deltaq.rows", rows);
        }
        int lane = context.taskId().partition();
        context.forward(new Record<>(lane, file(), context.currentSystemTimeMs(), headers), Lane.DELTA);
        block.clear();
        blockRows = 0;
    }

    private byte[] file() {
        byte[] counts = new byte[BLOCK_START_BYTES];
        int countsSize = BinaryData.encodeLong(blockRows, counts, 0);
        countsSize += BinaryData.encodeLong(block.size(), counts, countsSize);
        byte[] file = Arrays.copyOf(fileStart, fileStart.length + countsSize + block.size() + sync.length);
        System.arraycopy(counts, 0, file, fileStart.length, countsSize);
        System.arraycopy(sync, 0, file, block.copyTo(file, fileStart.length + countsSize), sync.length);
        return file;
    }

    private static void put(Headers headers, String name, long value) {
        headers.add(name, Long.toString(value).getBytes(StandardCharsets.US_ASCII));
    }
}
