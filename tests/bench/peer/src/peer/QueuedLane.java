package peer;

import java.time.Duration;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Stages postings' rows in RocksDB until a run publishes them. Neighbours share an entry, under the first
 * one's offset. It is put anew for each, and the store's cache passes only its last state on to RocksDB and
 * the changelog.
 */
final class QueuedLane extends Lane {
    /** Between turns the thread commits and polls, so a run of any length fits in transactions. */
    private static final int LUWS_PER_TURN = 5;

    private final int entryBytes;
    private final Bytes entry = new Bytes();
    private long entryKey;
    private KeyValueStore<Long, byte[]> queue;
    private Cancellable turns;

    QueuedLane(Job job) {
        super(job);
        entryBytes = job.entryBytes();
    }

    @Override
    public void init(ProcessorContext<Object, byte[]> processorContext) {
        super.init(processorContext);
        queue = context.getStateStore(Job.QUEUE);
        if (marks.get("cut") != null) {
            schedule();
        }
    }

    @Override
    protected void take(long offset, byte[] group) {
        if (entry.size() == 0) {
            entryKey = offset;
        }
        entry.write(group, 0, group.length);
        queue.put(entryKey, entry.toArray());
        if (entry.size() >= entryBytes) {
            entry.clear();
        }
    }

    @Override
    protected void startRun() {
        if (turns != null) {
            return;
        }
        entry.clear();
        try (KeyValueIterator<Long, byte[]> newest = queue.reverseAll()) {
            marks.put("cut", newest.hasNext() ? newest.next().key : 0);
        }
        marks.put("run", mark("run") + 1);
        schedule();
    }

    private long mark(String name) {
        Long value = marks.get(name);
        return value == null ? 0 : value;
    }

    private void schedule() {
        turns = context.schedule(Duration.ofMillis(1), PunctuationType.WALL_CLOCK_TIME, this::publishSome);
    }

    private void publishSome(long now) {
        long head = mark("head");
        long run = mark("run");
        boolean more;
        // From the head, so as not to pass the tombstones of what is published.
        try (KeyValueIterator<Long, byte[]> staged = queue.range(head, Math.max(head, mark("cut")))) {
            for (int taken = 0; taken < LUWS_PER_TURN * LUW_POSTINGS && staged.hasNext(); ) {
                KeyValue<Long, byte[]> postings = staged.next();
                taken += luws.add(postings.value, run);
                // Unlike delete(), this does not read the old value first.
                queue.put(postings.key, null);
                head = postings.key + 1;
            }
            more = staged.hasNext();
        }
        luws.close();
        marks.put("head", head);
        if (!more) {
            endRun(now);
        }
        context.commit();
    }

    private void endRun(long now) {
        marks.delete("cut");
        turns.cancel();
        turns = null;
        context.forward(new Record<>(context.taskId().partition(), new byte[0], now), EVENTS);
    }
}
