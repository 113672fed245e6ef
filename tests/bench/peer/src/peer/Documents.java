package peer;

import static peer.JsonItems.nextMember;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import deltaq.item.row.Item;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.util.Utf8;

/** Whole documents in JSON, named by their keys. A tombstone deletes one. */
final class Documents implements Input {
    private final Images images;
    private final List<Item> items = new ArrayList<>();

    Documents(Images images) {
        this.images = images;
    }

    @Override
    public void read(byte[] key, byte[] value, Rows rows) throws IOException {
        items.clear();
        if (value != null) {
            readItems(value);
        }
        rows.describe(new Utf8(key), null);
        images.replace(key, items, rows);
    }

    private void readItems(byte[] value) throws IOException {
        var head = new Item();
        try (JsonParser json = JsonItems.parser(value)) {
            for (String name = nextMember(json); name != null; name = nextMember(json)) {
                if (name.equals("items")) {
                    while (json.nextToken() == JsonToken.START_OBJECT) {
                        items.add(JsonItems.read(json, false));
                    }
                } else {
                    JsonItems.readField(json, name, head, false);
                }
            }
        }
        for (Item item : items) {
            item.setDoc(head.getDoc());
            item.setSite(head.getSite());
            item.setCust(head.getCust());
            item.setDue(head.getDue());
            JsonItems.checked(item);
        }
    }
}
