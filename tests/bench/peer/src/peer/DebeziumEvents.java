package peer;

import static peer.JsonItems.nextMember;

import com.fasterxml.jackson.core.JsonParser;
import deltaq.item.row.Item;
import java.io.IOException;
import java.util.List;

/** Change events in JSON with no schema. Under the default replica identity, `before` has only a key. */
final class DebeziumEvents implements Input {
    private final Images images;

    DebeziumEvents(Images images) {
        this.images = images;
    }

    @Override
    public void read(byte[] key, byte[] value, Rows rows) throws IOException {
        if (value == null) {
            return;
        }
        Item before = null;
        Item after = null;
        Long time = null;
        try (JsonParser json = JsonItems.parser(value)) {
            for (String name = nextMember(json); name != null; name = nextMember(json)) {
                switch (name) {
                    case "before" -> before = JsonItems.read(json, true);
                    case "after" -> after = JsonItems.checked(JsonItems.read(json, true));
                    case "source" -> time = sourceTime(json);
                    default -> json.skipChildren();
                }
            }
        }
        if (before == null && after == null) {
            throw new IOException("the event has no row");
        }
        rows.describe((after == null ? before : after).getDoc(), time);
        images.replace(key, after == null ? List.of() : List.of(after), rows);
    }

    private static Long sourceTime(JsonParser json) throws IOException {
        Long time = null;
        for (String name = nextMember(json); name != null; name = nextMember(json)) {
            if (name.equals("ts_us")) {
                time = json.getLongValue();
            } else {
                json.skipChildren();
            }
        }
        return time;
    }
}
