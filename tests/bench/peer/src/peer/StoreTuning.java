package peer;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.Options;

/** Kafka Streams' own defaults already have a Bloom filter, tiered compaction and no compression. */
public final class StoreTuning implements RocksDBConfigSetter {
    @Override
    public void setConfig(String store, Options options, Map<String, Object> properties) {
        options.setWriteBufferSize(Long.parseLong((String) properties.get("job.write.buffer.mib")) << 20);
        options.setLevel0FileNumCompactionTrigger(Integer.parseInt((String) properties.get("job.sorted.runs")));
        if (store.equals(Job.IMAGES)) {
            options.setMemtablePrefixBloomSizeRatio(0.02).setMemtableWholeKeyFiltering(true);
        }
    }

    @Override
    public void close(String store, Options options) {}
}
