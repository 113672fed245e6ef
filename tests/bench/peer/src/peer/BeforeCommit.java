package peer;

import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.internals.InternalProcessorContext;
import org.apache.kafka.streams.processor.internals.ProcessorNode;
import org.apache.kafka.streams.processor.internals.ProcessorRecordContext;
import org.apache.kafka.streams.state.internals.AbstractStoreBuilder;
import org.apache.kafka.streams.state.internals.CacheFlushListener;
import org.apache.kafka.streams.state.internals.CachedStateStore;

/**
 * Lets a processor forward what it holds in memory before its input is committed. The public API has no
 * way to do that, so this poses as a store with a cache.
 */
final class BeforeCommit implements StateStore, CachedStateStore<Void, Void> {
    static final String NAME = "before-commit";

    private Runnable action = () -> {};

    static final class Builder extends AbstractStoreBuilder<Void, Void, BeforeCommit> {
        Builder() {
            super(NAME, null, null, Time.SYSTEM);
            withLoggingDisabled();
        }

        @Override
        public BeforeCommit build() {
            return new BeforeCommit();
        }
    }

    /** To be called from the processor's {@code init}. */
    void call(ProcessorContext<?, ?> processorContext, Runnable forwarding) {
        var context = (InternalProcessorContext<?, ?>) processorContext;
        ProcessorNode<?, ?, ?, ?> processor = context.currentNode();
        action = () -> {
            context.setCurrentNode(processor);
            context.setRecordContext(
                    new ProcessorRecordContext(context.currentSystemTimeMs(), -1, -1, null, new RecordHeaders()));
            forwarding.run();
            context.setCurrentNode(null);
        };
    }

    @Override
    public void flushCache() {
        action.run();
    }

    @Override
    public void init(StateStoreContext context, StateStore root) {
        context.register(root, (key, value) -> {});
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public boolean persistent() {
        return false;
    }

    @Override
    public boolean isOpen() {
        return true;
    }

    @Override
    public boolean setFlushListener(CacheFlushListener<Void, Void> listener, boolean sendOldValues) {
        return false;
    }

    @Override
    public void clearCache() {}

    @Override
    public void flush() {}

    @Override
    public void close() {}
}
