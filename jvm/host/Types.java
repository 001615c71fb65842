package skep;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.typeinfo.*;

/** skep's types as Hive's. */
final class Types {
    /** In the order of SkepTypeKind. */
    private enum Kind {
        VOID, BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, DECIMAL, FLOAT, DOUBLE, STRING, VARCHAR, CHAR, BINARY, DATE,
        TIMESTAMP, TIMESTAMP_LOCAL, INTERVAL_YEAR_MONTH, INTERVAL_DAY_TIME, ARRAY, MAP, STRUCT, UNION
    }

    static TypeInfo read(ByteBuffer message) {
        Kind kind = Kind.values()[message.getInt()];
        int size = message.getInt(), scale = message.getInt();
        List<String> names = new ArrayList<>();
        List<TypeInfo> children = new ArrayList<>();
        for (int left = message.getInt(); left > 0; left--) {
            names.add(Connection.readText(message));
            children.add(read(message));
        }
        return switch (kind) {
            case DECIMAL -> TypeInfoFactory.getDecimalTypeInfo(size, scale);
            case VARCHAR -> TypeInfoFactory.getVarcharTypeInfo(size);
            case CHAR -> TypeInfoFactory.getCharTypeInfo(size);
            case TIMESTAMP_LOCAL -> TypeInfoFactory.getTimestampTZTypeInfo(Session.current().zone());
            case ARRAY -> TypeInfoFactory.getListTypeInfo(children.get(0));
            case MAP -> TypeInfoFactory.getMapTypeInfo(children.get(0), children.get(1));
            case STRUCT -> TypeInfoFactory.getStructTypeInfo(names, children);
            case UNION -> TypeInfoFactory.getUnionTypeInfo(children);
            default -> TypeInfoFactory.getPrimitiveTypeInfo(kind.name().toLowerCase(Locale.ROOT));
        };
    }

    /** The inspector of what a Column of this type gives. */
    static ObjectInspector inspector(TypeInfo type) {
        return TypeInfoUtils.getStandardWritableObjectInspectorFromTypeInfo(type);
    }

    static TypeInfo of(ObjectInspector inspector) {
        return TypeInfoUtils.getTypeInfoFromObjectInspector(inspector);
    }
}
