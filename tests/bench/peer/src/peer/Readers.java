package peer;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.avro.io.DatumReader;
import org.apache.avro.specific.SpecificRecordBase;

/** Avro's fast reader, which compiles the schema once. */
final class Readers {
    private Readers() {}

    static <T extends SpecificRecordBase> DatumReader<T> of(T sample) {
        try {
            return sample.getSpecificData().getFastReaderBuilder().createDatumReader(sample.getSchema());
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }
}
