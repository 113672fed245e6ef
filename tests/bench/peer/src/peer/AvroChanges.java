package peer;

import deltaq.Posting;
import deltaq.item.Change;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;

/** Postings in Avro's single-object encoding. */
final class AvroChanges implements Input {
    private static final byte[] PREFIX = ByteBuffer.allocate(10)
            .put((byte) 0xc3)
            .put((byte) 1)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putLong(SchemaNormalization.parsingFingerprint64(Posting.getClassSchema()))
            .array();

    private final DatumReader<Posting> reader = Readers.of(new Posting());
    private BinaryDecoder decoder;
    private Posting posting;

    @Override
    public void read(byte[] key, byte[] value, Rows rows) throws IOException {
        int start = PREFIX.length;
        if (value == null || value.length < start || !Arrays.equals(value, 0, start, PREFIX, 0, start)) {
            throw new IOException("the message is not a posting of the known schema");
        }
        decoder = DecoderFactory.get().binaryDecoder(value, start, value.length - start, decoder);
        posting = reader.read(posting, decoder);
        rows.describe(posting.getDocument(), posting.getPostedAt());
        for (Change change : posting.getChanges().getItem()) {
            rows.add(change.getBefore(), change.getAfter());
        }
    }
}
