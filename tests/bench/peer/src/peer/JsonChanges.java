package peer;

import static peer.JsonItems.checked;
import static peer.JsonItems.nextMember;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import deltaq.item.Change;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.util.Utf8;

/** Postings with before and after images, in JSON. */
final class JsonChanges implements Input {
    private final List<Change> changes = new ArrayList<>();

    @Override
    public void read(byte[] key, byte[] value, Rows rows) throws IOException {
        changes.clear();
        Utf8 document = null;
        Long postedAt = null;
        try (JsonParser json = JsonItems.parser(value)) {
            for (String name = nextMember(json); name != null; name = nextMember(json)) {
                switch (name) {
                    case "document" -> document = JsonItems.text(json);
                    case "posted_at" -> postedAt = json.getLongValue();
                    case "changes" -> readDatasources(json);
                    default -> json.skipChildren();
                }
            }
        }
        rows.describe(document == null ? new Utf8(key) : document, postedAt);
        for (Change change : changes) {
            rows.add(change.getBefore(), change.getAfter());
        }
    }

    private void readDatasources(JsonParser json) throws IOException {
        for (String name = nextMember(json); name != null; name = nextMember(json)) {
            if (name.equals("item")) {
                while (json.nextToken() == JsonToken.START_OBJECT) {
                    changes.add(readChange(json));
                }
            } else {
                json.skipChildren();
            }
        }
    }

    private static Change readChange(JsonParser json) throws IOException {
        var change = new Change();
        for (String name = nextMember(json); name != null; name = nextMember(json)) {
            switch (name) {
                case "before" -> change.setBefore(checked(JsonItems.read(json, false)));
                case "after" -> change.setAfter(checked(JsonItems.read(json, false)));
                default -> json.skipChildren();
            }
        }
        return change;
    }
}
