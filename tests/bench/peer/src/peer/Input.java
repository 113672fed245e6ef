package peer;

import java.io.IOException;

/** One form of posting. It throws, and changes no store, if the posting does not fit. */
interface Input {
    void read(byte[] key, byte[] value, Rows rows) throws IOException;
}
