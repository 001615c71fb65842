package example;

import org.apache.hadoop.hive.ql.udf.UDAFPercentile;
import org.apache.hadoop.hive.ql.udf.generic.*;

/** Hive's functions under other names, since skep runs its own code for the classes themselves. */
public final class Borrowed {
    public static class DateFormat extends GenericUDFDateFormat {}
    public static class Database extends GenericUDFCurrentDatabase {}
    public static class Now extends GenericUDFCurrentTimestamp {}
    public static class StringToMap extends GenericUDFStringToMap {}
    public static class JsonRead extends GenericUDFJsonRead {}
    public static class Average extends GenericUDAFAverage {}
    public static class Count extends GenericUDAFCount {}
    public static class CollectSet extends GenericUDAFCollectSet {}
    public static class Max extends GenericUDAFMax {}
    public static class Percentile extends UDAFPercentile {}
    public static class PercentileApprox extends GenericUDAFPercentileApprox {}
    public static class PosExplode extends GenericUDTFPosExplode {}
    public static class JSONTuple extends GenericUDTFJSONTuple {}
}
