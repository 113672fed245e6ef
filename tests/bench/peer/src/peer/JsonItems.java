package peer;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import deltaq.item.row.Item;
import deltaq.item.row.Unit;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.LocalDate;
import org.apache.avro.util.Utf8;

/** Reads items with Jackson's streaming parser: no tree and no reflection. */
final class JsonItems {
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(StreamReadFeature.USE_FAST_BIG_NUMBER_PARSER)
            .build();
    private static final int SCALE = 2;
    private static final int PRECISION = 15;

    private JsonItems() {}

    /** At the start of the message's object. */
    static JsonParser parser(byte[] message) throws IOException {
        if (message == null) {
            throw new IOException("the message is a tombstone");
        }
        JsonParser json = FACTORY.createParser(message);
        json.nextToken();
        return json;
    }

    /** Moves to the next member's value and gives its name, or null at the object's end. */
    static String nextMember(JsonParser json) throws IOException {
        String name = json.nextFieldName();
        if (name != null) {
            json.nextToken();
        }
        return name;
    }

    /** The object at the parser, or null for JSON's null. Debezium writes decimals in base64. */
    static Item read(JsonParser json, boolean base64) throws IOException {
        if (json.currentToken() == JsonToken.VALUE_NULL) {
            return null;
        }
        var item = new Item();
        for (String name = nextMember(json); name != null; name = nextMember(json)) {
            readField(json, name, item, base64);
        }
        return item;
    }

    static void readField(JsonParser json, String name, Item item, boolean base64) throws IOException {
        switch (name) {
            case "doc" -> item.setDoc(text(json));
            case "pos" -> item.setPos(json.getIntValue());
            case "sku" -> item.setSku(text(json));
            case "text" -> item.setText(text(json));
            case "site" -> item.setSite(text(json));
            case "cust" -> item.setCust(json.currentToken() == JsonToken.VALUE_NULL ? null : json.getLongValue());
            case "due" -> item.setDue(json.currentToken().isNumeric() ? json.getIntValue() : day(json.getText()));
            case "unit" -> item.setUnit(Unit.valueOf(json.getText()));
            case "open" -> item.setOpen(json.getBooleanValue());
            case "kg" -> item.setKg(json.getDoubleValue());
            case "qty" -> item.setQty(json.getLongValue());
            case "net" -> item.setNet(ByteBuffer.wrap(base64 ? json.getBinaryValue() : decimal(json)));
            default -> json.skipChildren();
        }
    }

    static Item checked(Item item) throws IOException {
        if (item != null && (item.getDoc() == null || item.getSku() == null || item.getText() == null
                || item.getSite() == null || item.getUnit() == null || item.getNet() == null)) {
            throw new IOException("an item lacks a field");
        }
        return item;
    }

    static Utf8 text(JsonParser json) throws IOException {
        return new Utf8(json.getText());
    }

    /** LocalDate.parse would take longer than all the rest of an item. */
    private static int day(String date) throws IOException {
        if (date.length() != "2010-12-01".length()) {
            throw new IOException(date + " is no date");
        }
        try {
            int year = Integer.parseInt(date, 0, 4, 10);
            int month = Integer.parseInt(date, 5, 7, 10);
            return (int) LocalDate.of(year, month, Integer.parseInt(date, 8, 10, 10)).toEpochDay();
        } catch (DateTimeException cause) {
            throw new IOException(cause);
        }
    }

    private static byte[] decimal(JsonParser json) throws IOException {
        var value = new BigDecimal(json.getTextCharacters(), json.getTextOffset(), json.getTextLength()).setScale(SCALE);
        if (value.precision() > PRECISION) {
            throw new IOException(value + " has too many digits");
        }
        return value.unscaledValue().toByteArray();
    }
}
