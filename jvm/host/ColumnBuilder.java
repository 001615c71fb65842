package skep;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.common.type.*;
import org.apache.hadoop.hive.serde2.io.HiveDecimalWritable;
import org.apache.hadoop.hive.serde2.objectinspector.*;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorConverters.Converter;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.*;
import org.apache.hadoop.hive.serde2.typeinfo.*;
import org.apache.hadoop.io.BinaryComparable;

/** Gathers the objects of any ObjectInspector into a column for the worker. */
abstract class ColumnBuilder {
    private final BitSet nulls = new BitSet();
    private int rows;
    private Converter converter;

    static ColumnBuilder of(ObjectInspector inspector) {
        if (!(inspector instanceof PrimitiveObjectInspector primitive))
            return new Nested(inspector);
        return switch (primitive.getPrimitiveCategory()) {
            case STRING, VARCHAR, CHAR, BINARY -> new Strings(primitive);
            default -> new Numbers(primitive);
        };
    }

    /** Converts the objects if they are of another type. */
    static ColumnBuilder of(ObjectInspector inspector, TypeInfo type) {
        if (Types.of(inspector).equals(type))
            return of(inspector);
        ColumnBuilder builder = of(Types.inspector(type));
        builder.converter = ObjectInspectorConverters.getConverter(inspector, Types.inspector(type));
        return builder;
    }

    /** Takes a copy, so the object may then change. */
    final void append(Object value) {
        if (converter != null && value != null)
            value = converter.convert(value);
        if (value == null || !put(value)) {
            nulls.set(rows);
            putNull();
        }
        rows++;
    }

    final int rows() {
        return rows;
    }

    /** About the size of what it holds. */
    abstract long bytes();

    /** Adds its words and parts, as jvm/wire.h orders them. */
    void describe(List<Object> pieces) {
        byte[] valid = nulls.isEmpty() ? new byte[0] : Arrays.copyOf(nulls.toByteArray(), (rows + 7) / 8);
        for (int i = 0; i < valid.length; i++)
            valid[i] ^= -1;
        pieces.add(new Bytes(valid));
    }

    void clear() {
        nulls.clear();
        rows = 0;
    }

    /** False, with nothing added, if the object stands for NULL. */
    abstract boolean put(Object value);

    abstract void putNull();

    private static final class Numbers extends ColumnBuilder {
        private static final long NANOS = 1_000_000_000;

        private final PrimitiveObjectInspector inspector;
        private final PrimitiveObjectInspector.PrimitiveCategory category;
        private final boolean isWide;
        private final Bytes data = new Bytes();

        Numbers(PrimitiveObjectInspector inspector) {
            this.inspector = inspector;
            category = inspector.getPrimitiveCategory();
            isWide = switch (category) {
                case TIMESTAMP, TIMESTAMPLOCALTZ, INTERVAL_DAY_TIME -> true;
                case DECIMAL -> inspector.precision() > 18;
                default -> false;
            };
        }

        @Override
        boolean put(Object value) {
            switch (category) {
                case BOOLEAN -> data.putLong(((BooleanObjectInspector) inspector).get(value) ? 1 : 0);
                case BYTE -> data.putLong(((ByteObjectInspector) inspector).get(value));
                case SHORT -> data.putLong(((ShortObjectInspector) inspector).get(value));
                case INT -> data.putLong(((IntObjectInspector) inspector).get(value));
                case LONG -> data.putLong(((LongObjectInspector) inspector).get(value));
                case FLOAT -> data.putLong(Double.doubleToLongBits(((FloatObjectInspector) inspector).get(value)));
                case DOUBLE -> data.putLong(Double.doubleToLongBits(((DoubleObjectInspector) inspector).get(value)));
                case DECIMAL -> {
                    return putDecimal(((HiveDecimalObjectInspector) inspector).getPrimitiveWritableObject(value));
                }
                default -> {
                    return category != PrimitiveObjectInspector.PrimitiveCategory.VOID
                        && putTime(inspector.getPrimitiveJavaObject(value));
                }
            }
            return true;
        }

        private boolean putDecimal(HiveDecimalWritable decimal) {
            int scale = inspector.scale();
            if (decimal != null && decimal.isSet())
                decimal = HiveDecimalWritable.enforcePrecisionScale(decimal, inspector.precision(), scale);
            if (decimal == null || !decimal.isSet())
                return false;
            if (isWide) {
                BigInteger unscaled = decimal.getHiveDecimal().bigDecimalValue().setScale(scale).unscaledValue();
                data.putLong(unscaled.longValue());
                data.putLong(unscaled.shiftRight(64).longValue());
            } else {
                data.putLong(decimal.serialize64(scale));
            }
            return true;
        }

        private boolean putTime(Object value) {
            if (value instanceof Date date)
                data.putLong(date.toEpochDay());
            else if (value instanceof HiveIntervalYearMonth interval)
                data.putLong(interval.getTotalMonths());
            else if (value instanceof Timestamp time)
                putNanos(time.toEpochSecond(), time.getNanos());
            else if (value instanceof TimestampTZ time)
                putNanos(time.getEpochSecond(), time.getNanos());
            else if (value instanceof HiveIntervalDayTime interval)
                putNanos(interval.getTotalSeconds(), interval.getNanos());
            else
                return false;
            return true;
        }

        private void putNanos(long seconds, long nanos) {
            long whole = seconds * NANOS, low = whole + nanos;
            data.putLong(low);
            data.putLong(Math.multiplyHigh(seconds, NANOS) + (nanos >> 63) + (Long.compareUnsigned(low, whole) < 0 ? 1 : 0));
        }

        @Override
        void putNull() {
            data.putLong(0);
            if (isWide)
                data.putLong(0);
        }

        @Override
        long bytes() {
            return data.size();
        }

        @Override
        void describe(List<Object> pieces) {
            super.describe(pieces);
            pieces.addAll(List.of(isWide ? 16 : 8, data));
        }

        @Override
        void clear() {
            super.clear();
            data.clear();
        }
    }

    private static final class Strings extends ColumnBuilder {
        private final PrimitiveObjectInspector inspector;
        private final boolean isRaw;
        private final Bytes ends = new Bytes(), data = new Bytes();

        Strings(PrimitiveObjectInspector inspector) {
            this.inspector = inspector;
            isRaw = inspector instanceof BinaryObjectInspector
                || inspector instanceof StringObjectInspector && inspector.preferWritable();
        }

        @Override
        boolean put(Object value) {
            Object plain = isRaw ? inspector.getPrimitiveWritableObject(value) : inspector.getPrimitiveJavaObject(value);
            if (plain == null)
                return false;
            if (isRaw) {
                data.put(((BinaryComparable) plain).getBytes(), ((BinaryComparable) plain).getLength());
            } else {
                byte[] bytes = (plain instanceof String text ? text : limited((HiveBaseChar) plain)).getBytes(StandardCharsets.UTF_8);
                data.put(bytes, bytes.length);
            }
            ends.putInt(data.size());
            return true;
        }

        /** skep holds a CHAR without its padding. */
        private String limited(HiveBaseChar value) {
            int length = ((BaseCharTypeInfo) inspector.getTypeInfo()).getLength();
            return value instanceof HiveChar ? new HiveChar(value.getValue(), length).getStrippedValue()
                                             : new HiveVarchar(value.getValue(), length).getValue();
        }

        @Override
        void putNull() {
            ends.putInt(data.size());
        }

        @Override
        long bytes() {
            return ends.size() + (long) data.size();
        }

        @Override
        void describe(List<Object> pieces) {
            super.describe(pieces);
            pieces.addAll(List.of(ends, data));
        }

        @Override
        void clear() {
            super.clear();
            ends.clear();
            data.clear();
        }
    }

    private static final class Nested extends ColumnBuilder {
        private final ObjectInspector inspector;
        private final List<ColumnBuilder> children = new ArrayList<>();
        /** Of lists and maps. */
        private final Bytes ends;

        Nested(ObjectInspector inspector) {
            this.inspector = inspector;
            ends = inspector instanceof ListObjectInspector || inspector instanceof MapObjectInspector ? new Bytes() : null;
            if (inspector instanceof ListObjectInspector list) {
                children.add(of(list.getListElementObjectInspector()));
            } else if (inspector instanceof MapObjectInspector map) {
                children.add(of(map.getMapKeyObjectInspector()));
                children.add(of(map.getMapValueObjectInspector()));
            } else if (inspector instanceof StructObjectInspector struct) {
                for (StructField field : struct.getAllStructFieldRefs())
                    children.add(of(field.getFieldObjectInspector()));
            } else {
                for (ObjectInspector alternative : ((UnionObjectInspector) inspector).getObjectInspectors())
                    children.add(of(alternative));
                children.add(of(PrimitiveObjectInspectorFactory.javaByteObjectInspector));
            }
        }

        @Override
        boolean put(Object value) {
            switch (inspector.getCategory()) {
                case LIST -> {
                    List<?> items = ((ListObjectInspector) inspector).getList(value);
                    if (items == null)
                        return false;
                    items.forEach(children.get(0)::append);
                }
                case MAP -> {
                    Map<?, ?> entries = ((MapObjectInspector) inspector).getMap(value);
                    if (entries == null)
                        return false;
                    entries.keySet().forEach(children.get(0)::append);
                    entries.values().forEach(children.get(1)::append);
                }
                case STRUCT -> {
                    StructObjectInspector struct = (StructObjectInspector) inspector;
                    List<? extends StructField> fields = struct.getAllStructFieldRefs();
                    for (int i = 0; i < children.size(); i++)
                        children.get(i).append(struct.getStructFieldData(value, fields.get(i)));
                }
                default -> {
                    UnionObjectInspector union = (UnionObjectInspector) inspector;
                    byte tag = union.getTag(value);
                    if (tag < 0)
                        return false;
                    for (int i = 0; i < children.size() - 1; i++)
                        children.get(i).append(i == tag ? union.getField(value) : null);
                    children.get(children.size() - 1).append(tag);
                }
            }
            if (ends != null)
                ends.putInt(children.get(0).rows());
            return true;
        }

        @Override
        void putNull() {
            if (ends != null)
                ends.putInt(children.get(0).rows());
            else
                children.forEach(child -> child.append(null));
        }

        @Override
        long bytes() {
            long total = 4L * rows();
            for (ColumnBuilder child : children)
                total += child.bytes();
            return total;
        }

        @Override
        void describe(List<Object> pieces) {
            super.describe(pieces);
            if (ends != null)
                pieces.add(ends);
            for (ColumnBuilder child : children)
                child.describe(pieces);
        }

        @Override
        void clear() {
            super.clear();
            if (ends != null)
                ends.clear();
            children.forEach(ColumnBuilder::clear);
        }
    }
}
