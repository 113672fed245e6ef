package peer;

import org.apache.kafka.streams.processor.api.ProcessorContext;

/** Has no queue and no runs: it fills LUWs as postings come, and ends the open one at each commit. */
final class UnstagedLane extends Lane {
    UnstagedLane(Job job) {
        super(job);
    }

    @Override
    public void init(ProcessorContext<Object, byte[]> processorContext) {
        super.init(processorContext);
        context.<BeforeCommit>getStateStore(BeforeCommit.NAME).call(context, luws::close);
    }

    @Override
    protected void take(long offset, byte[] group) {
        luws.add(group, 1);
    }
}
