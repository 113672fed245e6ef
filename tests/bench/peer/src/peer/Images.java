package peer;

import deltaq.item.row.Item;
import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.streams.state.KeyValueStore;

/** Keeps each document's last items, and gives the rows by which the next ones differ. */
final class Images {
    private final KeyValueStore<byte[], byte[]> store;
    private final DatumReader<Item> reader = Readers.of(new Item());
    private final Bytes image = new Bytes();
    private final Map<Integer, Item> earlier = new LinkedHashMap<>();
    private BinaryDecoder decoder;

    Images(KeyValueStore<byte[], byte[]> store) {
        this.store = store;
    }

    void replace(byte[] key, List<Item> items, Rows rows) throws IOException {
        image.clear();
        for (Item item : items) {
            item.customEncode(image.avro);
        }
        byte[] next = items.isEmpty() ? null : image.toArray();
        byte[] last = store.get(key);
        if (Arrays.equals(last, next)) {
            return;
        }
        decode(last);
        for (Item item : items) {
            rows.add(earlier.remove(item.getPos()), item);
        }
        for (Item removed : earlier.values()) {
            rows.add(removed, null);
        }
        store.put(key, next);
    }

    private void decode(byte[] last) throws IOException {
        earlier.clear();
        if (last != null) {
            for (decoder = DecoderFactory.get().binaryDecoder(last, decoder); !decoder.isEnd(); ) {
                Item item = reader.read(null, decoder);
                earlier.put(item.getPos(), item);
            }
        }
    }
}
