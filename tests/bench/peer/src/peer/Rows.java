package peer;

import deltaq.item.row.Item;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;

/** One posting's signed rows, encoded as a package has them. */
final class Rows {
    private static final int HEAD_BYTES = 2 * Integer.BYTES;

    private enum Mode { NEW, BEFORE, AFTER, REVERSE }

    private record Key(boolean after, CharSequence doc, int pos) {}

    /** They come first, so that overwriting never deletes a row that took over a key. */
    private final Bytes removals = new Bytes();
    private final Bytes others = new Bytes();
    private final Set<Key> keys = new HashSet<>();
    private CharSequence document;
    private long postedAt;
    private int partition;
    private long offset;
    private int count;

    void begin(long messageTime, int sourcePartition, long sourceOffset) {
        postedAt = messageTime;
        partition = sourcePartition;
        offset = sourceOffset;
        count = 0;
        removals.clear();
        others.clear();
        keys.clear();
    }

    /** Without a time of its own, a posting has its message's. */
    void describe(CharSequence name, Long time) {
        document = name;
        postedAt = time == null ? postedAt : time;
    }

    void add(Item before, Item after) throws IOException {
        if (before == null && after == null) {
            throw new IOException("a change has no image");
        }
        claim(before, false);
        claim(after, true);
        boolean update = before != null && after != null && sameKey(before, after);
        if (update && before.equals(after)) {
            return;
        }
        if (before != null) {
            before.setQty(Math.negateExact(before.getQty()));
            before.setNet(negated(before.getNet()));
            put(before, update ? Mode.BEFORE : Mode.REVERSE);
        }
        if (after != null) {
            put(after, update ? Mode.AFTER : Mode.NEW);
        }
    }

    private static boolean sameKey(Item one, Item other) {
        return one.getPos() == other.getPos() && one.getDoc().equals(other.getDoc());
    }

    private void claim(Item image, boolean after) throws IOException {
        if (image != null && !keys.add(new Key(after, image.getDoc(), image.getPos()))) {
            throw new IOException("two changes have the same key");
        }
    }

    private static ByteBuffer negated(ByteBuffer decimal) {
        var value = new BigInteger(decimal.array(), decimal.position(), decimal.remaining());
        return ByteBuffer.wrap(value.negate().toByteArray());
    }

    private void put(Item image, Mode mode) throws IOException {
        var out = (mode == Mode.REVERSE ? removals : others).avro;
        image.customEncode(out);
        out.writeEnum(mode.ordinal());
        out.writeString(document);
        out.writeLong(postedAt);
        out.writeInt(partition);
        out.writeLong(offset);
        count++;
    }

    int count() {
        return count;
    }

    /** The rows' count and size, then the rows. */
    byte[] finish() {
        byte[] group = new byte[HEAD_BYTES + removals.size() + others.size()];
        ByteBuffer.wrap(group).putInt(count).putInt(group.length - HEAD_BYTES);
        others.copyTo(group, removals.copyTo(group, HEAD_BYTES));
        return group;
    }
}
