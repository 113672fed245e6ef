package peer;

import java.io.OutputStream;
import java.util.Arrays;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;

/** A growing array with an Avro encoder. Unlike ByteArrayOutputStream it takes no lock for each write. */
final class Bytes extends OutputStream {
    final BinaryEncoder avro = EncoderFactory.get().directBinaryEncoder(this, null);
    private byte[] data = new byte[1024];
    private int size;

    @Override
    public void write(int value) {
        reserve(1);
        data[size++] = (byte) value;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        reserve(length);
        System.arraycopy(bytes, offset, data, size, length);
        size += length;
    }

    private void reserve(int more) {
        if (size + more > data.length) {
            data = Arrays.copyOf(data, Math.max(2 * data.length, size + more));
        }
    }

    int copyTo(byte[] target, int offset) {
        System.arraycopy(data, 0, target, offset, size);
        return offset + size;
    }

    byte[] toArray() {
        return Arrays.copyOf(data, size);
    }

    int size() {
        return size;
    }

    void clear() {
        size = 0;
    }
}
