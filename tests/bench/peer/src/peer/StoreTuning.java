package peer;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.WriteBufferManager;

/** Kafka Streams' own defaults already have a Bloom filter, tiered compaction and no compression. */
public final class StoreTuning implements RocksDBConfigSetter {
    static {
        RocksDB.loadLibrary();
    }

    /** All stores share these, so that memory does not grow with the lanes. */
    private static final Cache CACHE = new LRUCache(128L << 20);
    private static final WriteBufferManager WRITE_BUFFERS = new WriteBufferManager(64L << 20, CACHE);

    @Override
    public void setConfig(String store, Options options, Map<String, Object> properties) {
        options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig()).setBlockCache(CACHE));
        options.setWriteBufferManager(WRITE_BUFFERS);
        options.setWriteBufferSize(Long.parseLong((String) properties.get("job.write.buffer.mib")) << 20);
        options.setLevel0FileNumCompactionTrigger(Integer.parseInt((String) properties.get("job.sorted.runs")));
        if (store.equals(Job.IMAGES)) {
            options.setMemtablePrefixBloomSizeRatio(0.02).setMemtableWholeKeyFiltering(true);
        }
    }

    @Override
    public void close(String store, Options options) {}
}
