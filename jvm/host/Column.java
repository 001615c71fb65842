package skep;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.common.type.*;
import org.apache.hadoop.hive.serde2.io.*;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector.PrimitiveCategory;
import org.apache.hadoop.hive.serde2.objectinspector.StandardUnionObjectInspector.StandardUnion;
import org.apache.hadoop.hive.serde2.typeinfo.*;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;

/** A column from the worker, read in place as the objects that Types.inspector() describes. */
final class Column {
    private static final long NANOS = 1_000_000_000, MAX_DECIMAL64 = 999_999_999_999_999_999L;

    final TypeInfo type;
    private final PrimitiveCategory primitive;
    private ByteBuffer valid, ends, data;
    private int width;
    private final List<Column> children = new ArrayList<>();
    private Object last;

    private Column(TypeInfo type) {
        this.type = type;
        primitive = type instanceof PrimitiveTypeInfo info ? info.getPrimitiveCategory() : null;
    }

    /** `message` is null if it has no rows. */
    static Column read(TypeInfo type, ByteBuffer message) {
        Column column = new Column(type);
        if (message != null)
            column.readParts(message);
        return column;
    }

    /** As in Hive, the object may be reused for the next row. */
    Object get(int row) {
        return isNull(row) ? null : (last = value(row, last));
    }

    /** An object of the caller's own. */
    Object copy(int row) {
        return isNull(row) ? null : value(row, null);
    }

    /** Of an integer type, and not NULL. */
    long getLong(int row) {
        return switch (width) {
            case 1 -> data.get(row);
            case 2 -> data.getShort(2 * row);
            case 4 -> data.getInt(4 * row);
            default -> data.getLong(width * row);
        };
    }

    private void readParts(ByteBuffer message) {
        valid = Connection.readPart(message);
        List<TypeInfo> childTypes = new ArrayList<>();
        if (type instanceof ListTypeInfo list) {
            ends = Connection.readPart(message);
            childTypes.add(list.getListElementTypeInfo());
        } else if (type instanceof MapTypeInfo map) {
            ends = Connection.readPart(message);
            childTypes.addAll(List.of(map.getMapKeyTypeInfo(), map.getMapValueTypeInfo()));
        } else if (type instanceof StructTypeInfo struct) {
            childTypes.addAll(struct.getAllStructFieldTypeInfos());
        } else if (type instanceof UnionTypeInfo union) {
            childTypes.addAll(union.getAllUnionObjectTypeInfos());
            childTypes.add(TypeInfoFactory.byteTypeInfo);
        } else {
            switch (primitive) {
                case STRING, VARCHAR, CHAR, BINARY -> ends = Connection.readPart(message);
                default -> width = message.getInt();
            }
            data = Connection.readPart(message);
        }
        for (TypeInfo child : childTypes)
            children.add(read(child, message));
    }

    private boolean isNull(int row) {
        return valid.limit() > 0 && (valid.get(row >> 3) >> (row & 7) & 1) == 0;
    }

    private int start(int row) {
        return row == 0 ? 0 : end(row - 1);
    }

    private int end(int row) {
        return ends.getInt(4 * row);
    }

    private Object value(int row, Object reused) {
        if (primitive == null)
            return nested(row);
        switch (primitive) {
            case STRING:
                Text text = reused == null ? new Text() : (Text) reused;
                text.set(data.array(), data.arrayOffset() + start(row), end(row) - start(row));
                return text;
            case INT:
                IntWritable integer = reused == null ? new IntWritable() : (IntWritable) reused;
                integer.set((int) getLong(row));
                return integer;
            case LONG:
                LongWritable wide = reused == null ? new LongWritable() : (LongWritable) reused;
                wide.set(getLong(row));
                return wide;
            case DOUBLE:
                DoubleWritable real = reused == null ? new DoubleWritable() : (DoubleWritable) reused;
                real.set(data.getDouble(8 * row));
                return real;
            default:
                return rarer(row);
        }
    }

    private Object rarer(int row) {
        return switch (primitive) {
            case BOOLEAN -> new BooleanWritable(getLong(row) != 0);
            case BYTE -> new ByteWritable((byte) getLong(row));
            case SHORT -> new ShortWritable((short) getLong(row));
            case FLOAT -> new FloatWritable((float) data.getDouble(8 * row));
            case DECIMAL -> decimal(row, ((DecimalTypeInfo) type).scale());
            case VARCHAR -> new HiveVarcharWritable(new HiveVarchar(string(row), -1));
            case CHAR -> new HiveCharWritable(new HiveChar(string(row), ((CharTypeInfo) type).getLength()));
            case BINARY -> new BytesWritable(bytes(row));
            case DATE -> new DateWritableV2((int) getLong(row));
            case INTERVAL_YEAR_MONTH -> new HiveIntervalYearMonthWritable(new HiveIntervalYearMonth((int) getLong(row)));
            case TIMESTAMP, TIMESTAMPLOCALTZ, INTERVAL_DAY_TIME -> time(row);
            default -> null;
        };
    }

    private byte[] bytes(int row) {
        return Arrays.copyOfRange(data.array(), data.arrayOffset() + start(row), data.arrayOffset() + end(row));
    }

    private String string(int row) {
        return new String(bytes(row), StandardCharsets.UTF_8);
    }

    private boolean fitsLong(int row) {
        return width < 16 || data.getLong(16 * row + 8) == getLong(row) >> 63;
    }

    private BigInteger getBig(int row) {
        if (fitsLong(row))
            return BigInteger.valueOf(getLong(row));
        return new BigInteger(ByteBuffer.allocate(16).putLong(data.getLong(16 * row + 8)).putLong(getLong(row)).array());
    }

    private HiveDecimalWritable decimal(int row, int scale) {
        HiveDecimalWritable decimal = new HiveDecimalWritable();
        long low = getLong(row);
        if (fitsLong(row) && scale <= 18 && low >= -MAX_DECIMAL64 && low <= MAX_DECIMAL64)
            decimal.deserialize64(low, scale);
        else
            decimal.set(HiveDecimal.create(getBig(row), scale));
        return decimal;
    }

    private Object time(int row) {
        long seconds = getLong(row) / NANOS, nanos = getLong(row) % NANOS;
        if (!fitsLong(row)) {
            BigInteger[] parts = getBig(row).divideAndRemainder(BigInteger.valueOf(NANOS));
            seconds = parts[0].longValue();
            nanos = parts[1].longValue();
        }
        if (primitive == PrimitiveCategory.INTERVAL_DAY_TIME)
            return new HiveIntervalDayTimeWritable(new HiveIntervalDayTime(seconds, (int) nanos));
        Instant instant = Instant.ofEpochSecond(seconds, nanos);
        if (primitive == PrimitiveCategory.TIMESTAMP)
            return new TimestampWritableV2(Timestamp.ofEpochSecond(instant.getEpochSecond(), instant.getNano()));
        return new TimestampLocalTZWritable(new TimestampTZ(instant.atZone(Session.current().zone())));
    }

    private Object nested(int row) {
        List<Object> items = new ArrayList<>();
        switch (type.getCategory()) {
            case LIST:
                for (int i = start(row); i < end(row); i++)
                    items.add(children.get(0).copy(i));
                return items;
            case MAP:
                Map<Object, Object> map = new LinkedHashMap<>();
                for (int i = start(row); i < end(row); i++)
                    map.put(children.get(0).copy(i), children.get(1).copy(i));
                return map;
            case STRUCT:
                for (Column child : children)
                    items.add(child.copy(row));
                return items;
            default:
                int tag = (int) children.get(children.size() - 1).getLong(row);
                return new StandardUnion((byte) tag, children.get(tag).copy(row));
        }
    }
}
